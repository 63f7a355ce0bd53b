#!/usr/bin/env bash
# `top` off a terminal: plain batches, and the options that choose what they show.
source tests/e2e/lib.sh

FILE=$TMP/incident.pfdb OUT=$TMP/out
"$PFBPF" demo incident --duration 40s --start 2026-01-31T12:00:00Z -o "$FILE" 2>/dev/null

batch() {
    LC_ALL=C.UTF-8 "$PFBPF" top "$FILE" --begin +35s -n 1 "$@" >"$OUT"
}

# The names in the table, on one line.
expect_rows() {
    local got
    got=$(sed -nE 's/^[ >]+[-+] ([^ ]+).*/\1/p' "$OUT" | xargs)
    [ "$got" = "$1" ] || fail "the rows are '$got', not '$1'"
}

"$PFBPF" top "$FILE" >"$OUT"
[ "$(grep -c '^pfbpf (simulated)' "$OUT")" = 40 ] || fail "not one batch for each snapshot"
[ "$(sed '/12:00:21Z/,$d' "$OUT" | grep -c victim)" = 0 ] || fail "a victim before the scan"
expect_no_match '[^ -~]' "$OUT"

batch
expect_match '12:00:36Z' "$OUT"
expect_rows 'shop/checkout search/index batch/etl media/transcode system/kubelet.service'
for view in pods tasks paths stalls queues blame timeline health; do
    batch --view "$view" --width 60
    [ "$(wc -L <"$OUT")" -le 60 ] || fail "$view is too wide"
    expect_match '^! shop/checkout/app' "$OUT"
done

# Its figures are those of a report on the same second.
batch --columns 'cpi, CPUs' --depth container --filter shop
expect_rows 'shop/checkout app proxy'
"$PFBPF" report "$FILE" --begin +35s --end +36s --json >"$TMP/report.json"
expect_near CPI "$(awk '$2 == "app" { print $3 }' "$OUT")" \
    "$(jq '[.cgroups[].metrics | select(.cpus.value == 8) | .cpi.value] | add' "$TMP/report.json")" 0.01

batch --sort cpus --limit 2
expect_rows 'batch/etl media/transcode'
expect_match 'NAME +2 of 5' "$OUT"
batch --by pod
expect_match '^! shop/checkout is' "$OUT"
expect_match 'cause: batch/etl,' "$OUT"
batch --by task --filter 4100
expect_rows checkout
batch --by function --filter checkout
expect_match '^ +find_item +[0-9]+% of waiting' "$OUT"
batch --select checkout --sort name
expect_match '^-- shop/checkout/app ' "$OUT"
batch --select chekout
expect_match "nothing named 'chekout' ran; did you mean 'checkout'" "$OUT"
batch --tier cxl=400ns
expect_match '^CXL .*\(idle 400\)' "$OUT"

# An import of a few events shows the columns that have data, and says why there are no more.
printf '%s\n' '2000000000,,cycles,web,1000000000,100.00,,' \
    '1000000000,,instructions,web,1000000000,100.00,,' >"$TMP/perf.csv"
"$PFBPF" import -o "$TMP/perf.pfdb" "$TMP/perf.csv" 2>/dev/null
"$PFBPF" top "$TMP/perf.pfdb" >"$OUT"
expect_match '^pfbpf \(imported\)' "$OUT"
expect_match '^\? cannot tell' "$OUT"
expect_match '^> +web .* 2\.00' "$OUT"
expect_no_match 'n/a' "$OUT"
"$PFBPF" top "$TMP/perf.pfdb" --view queues >"$OUT"
expect_match '^It has no data here: .' "$OUT"

expect_exit 2 "did you mean 'blame'" "$PFBPF" top "$FILE" --view blam
expect_exit 2 "did you mean 'far_slowdown'" "$PFBPF" top "$FILE" --sort far_slowdwn
expect_exit 2 "did you mean 'cpi'" "$PFBPF" top "$FILE" --columns cpus,cpo
expect_exit 2 'from 10 ms' "$PFBPF" top "$FILE" -I 1
expect_exit 2 'takes no FILE' "$PFBPF" top "$FILE" --live
expect_exit 1 'holds nothing at that time' "$PFBPF" top "$FILE" --begin +1h
expect_exit 1 'No such file' "$PFBPF" top "$TMP/none.pfdb"
expect_exit 1 'not a .*recording' "$PFBPF" top "$TMP/perf.csv"
to_full_disk() {
    "$PFBPF" top "$FILE" >/dev/full
}
expect_exit 1 'cannot write' to_full_disk
