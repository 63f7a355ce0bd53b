#!/usr/bin/env bash
# pfbpf demo as a user meets it, and the verdict on each scenario against what was staged.
source tests/e2e/lib.sh

"$PFBPF" demo --list >"$TMP/list"
expect_match '^incident +a batch scan' "$TMP/list"
expect_exit 2 "did you mean 'incident'" "$PFBPF" demo incidnet
expect_exit 2 'just one scenario' "$PFBPF" demo incident healthy
expect_exit 2 'whole seconds' "$PFBPF" demo --duration 1.5s
expect_exit 2 'more than one tenant.*shop/checkout/proxy' "$PFBPF" demo --remove checkout
expect_exit 2 'names no tenant' "$PFBPF" demo --cap nobody=1GB/s
expect_exit 2 'name the tenant and the change' "$PFBPF" demo --move dram
expect_exit 2 'only one of' "$PFBPF" demo --remove etl --move etl=dram

# It needs no privilege, and opens on the incident.
as_user=()
install -m 755 "$PFBPF" "$TMP/pfbpf"
chmod 755 "$TMP"
[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
"${as_user[@]}" "$TMP/pfbpf" demo -n 1 >"$TMP/screen"
expect_match simulated "$TMP/screen"
expect_match 'shop/checkout.* slower since' "$TMP/screen"
expect_match 'cause: batch/etl' "$TMP/screen"
"$PFBPF" demo --duration 3s --depth function >"$TMP/screen"
expect_match 'find_item' "$TMP/screen"

save() {
    "$PFBPF" demo --force -o "$TMP/host.pfdb" --start 2026-01-05T10:00:00Z "$@" 2>"$TMP/said"
}

save --duration 30s
expect_match simulated "$TMP/said"
expect_exit 1 'exists' "$PFBPF" demo -o "$TMP/host.pfdb"
for command in report explain "diff $TMP/host.pfdb" "whatif --remove"; do
    read -ra words <<<"$command"
    [ "${words[0]}" = whatif ] && name=(etl) || name=()
    "$PFBPF" "${words[@]}" "$TMP/host.pfdb" "${name[@]}" >"$TMP/text"
    expect_match '[Ss]imulated' "$TMP/text"
    "$PFBPF" "${words[@]}" "$TMP/host.pfdb" "${name[@]}" --json >"$TMP/json"
    expect_json '[.. | .source? | strings] | length > 0 and all(. == "simulated")' "$TMP/json"
done

# A seed gives one run, and another seed another.
counters() {
    save --duration 2s "$@"
    "$PFBPF" report "$TMP/host.pfdb" --json | jq -c '[.cgroups[].counters]'
}
[ "$(counters)" = "$(counters --seed 1)" ] || fail "two runs differ"
[ "$(counters)" != "$(counters --seed 2)" ] || fail "the seed changes nothing"

# verdict "SCENARIO [OPTION...]" PAIRS OTHERS: every pair as "victim<culprit@stage", and every
# other cause but far memory as "tenant:cause". All of them begin 20 s in.
verdict() {
    read -ra words <<<"$1"
    save --duration 32s "${words[@]}"
    "$PFBPF" report "$TMP/host.pfdb" --begin +24s --json >"$TMP/report"
    jq '(.cgroups | map({(.path): (.pod // .name)}) | add) as $pod |
        [.cgroups[] | select(.cause | IN("none", "neighbour", "far_memory") | not)] as $others |
        {pairs: [.interference[] | "\($pod[.victim])<\($pod[.culprit])@\(.stage)"] | sort | join(" "),
         others: $others | map("\(.pod):\(.cause)") | join(" "),
         onsets: [.interference[], $others[] | .since_s]}' "$TMP/report" >"$TMP/verdict"
    echo "$1: $(jq -c . "$TMP/verdict")"
    expect_json ".pairs == \"$2\" and .others == \"$3\"" "$TMP/verdict"
    expect_json '.onsets | all(. >= 18 and . <= 22)' "$TMP/verdict"
}

verdict incident 'checkout<etl@cxl index<etl@cxl' ''
verdict healthy '' ''
verdict cxl-writer 'checkout<ingest@cxl index<ingest@cxl' ''
verdict dram-bandwidth 'checkout<etl@dram' ''
verdict llc-eviction 'ranker<etl@llc' ''
verdict demoted '' 'checkout:own_pages'
verdict own-phase '' 'checkout:own_phase'
verdict throttled '' 'checkout:throttled'
verdict two-nodes 'index<etl@cxl' ''
verdict two-culprits "backup<etl@cxl checkout<backup@cxl checkout<etl@cxl etl<backup@cxl \
index<backup@cxl index<etl@cxl" ''
verdict remote-dram 'checkout<etl@remote system/kubelet.service<etl@dram' ''
verdict 'incident --remove etl' '' ''
verdict 'incident --cap etl=4GB/s' '' ''
verdict 'incident --move checkout/app=dram' 'index<etl@cxl' ''

save recurring --duration 4m
"$PFBPF" report "$TMP/host.pfdb" --json >"$TMP/report"
expect_json '.insights.recurring_contention | length > 0 and all(.period_s >= 58 and .period_s <= 62)' \
    "$TMP/report"
