# shellcheck shell=bash
# `export` agrees with `report`, and names stay text in every format.
source tests/e2e/lib.sh

"$PFBPF" demo incident -o "$TMP/demo.pfdb" --duration 40s --start 2026-01-31T14:00:00Z 2>/dev/null
"$PFBPF" report "$TMP/demo.pfdb" --json >"$TMP/report.json"
app='.cgroups[] | select(.name == "shop/checkout/app")'
cycles=$(jq "$app.counters.cycles" "$TMP/report.json")

"$PFBPF" export "$TMP/demo.pfdb" >"$TMP/all.json"
expect_json '.schema == 1 and .source == "simulated" and (.steps | length) == 40' "$TMP/all.json"
expect_json "[.steps[] | $app.counters.cycles] | add == $cycles" "$TMP/all.json"
expect_json '.steps[5].interference == [] and .steps[35].interference[0].stage == "cxl"' "$TMP/all.json"

"$PFBPF" export "$TMP/demo.pfdb" --step 10s --begin +20s --by task --filter checkout >"$TMP/part.json"
expect_json '[.steps[].window | [.begin_s, .duration_s]] == [[20, 10], [30, 10]]' "$TMP/part.json"
expect_json '.steps[0] | (.tasks | length) > 0 and all(.cgroups[]; .pod == "checkout")' "$TMP/part.json"
expect_json '.steps[1].interference[0].since_s | . >= 19 and . <= 22' "$TMP/part.json"

csv_to_json() {
    python3 -c 'import csv, json, sys; json.dump(list(csv.DictReader(sys.stdin, strict=True)), sys.stdout)'
}

"$PFBPF" export "$TMP/demo.pfdb" --format CSV --step 10s | csv_to_json >"$TMP/csv.json"
expect_json 'all(.[]; .source == "simulated" and .estimated != null and (has("null") | not))' "$TMP/csv.json"
expect_json "map(select(.name == \"shop/checkout/app\"))
    | (map(.cycles | tonumber) | add) == $cycles and .[3].role == \"victim\"
    and .[3].time == \"2026-01-31T14:00:30.000Z\" and (.[3].estimated | test(\"far_slowdown\"))" "$TMP/csv.json"
"$PFBPF" query "$TMP/demo.pfdb" cpi checkout/app --step 10s --csv | csv_to_json >"$TMP/query.json"
expect_json "map(select(.name == \"shop/checkout/app\") | .time)
    == $(jq -c 'map(select(.value != "").time)' "$TMP/query.json")" "$TMP/csv.json"
"$PFBPF" export "$TMP/demo.pfdb" --format csv --by task | csv_to_json >"$TMP/tasks.json"
expect_json "map(select(.pod == \"checkout\" and .container == \"app\") | .cycles | tonumber)
    | add / $cycles - 1 | fabs < 1e-6" "$TMP/tasks.json"

"$PFBPF" export "$TMP/demo.pfdb" --format prometheus >"$TMP/page"
expect_match "^pfbpf_container_cycles_total\{.*name=\"shop/checkout/app\".*\} $cycles\$" "$TMP/page"
expect_match '^pfbpf_container_far_slowdown_ratio\{.*basis="estimated"\}' "$TMP/page"
[ "$(grep -v '^#' "$TMP/page" | grep -vc 'source="simulated"')" = 0 ] || fail "a series is not marked"
"$PFBPF" export "$TMP/demo.pfdb" --format prometheus --max-containers 2 >"$TMP/capped"
[ "$(grep -c '^pfbpf_container_cycles_total' "$TMP/capped")" = 3 ] || fail "not two and (other)"
"$PFBPF" export "$TMP/demo.pfdb" --format influx --start 2020-01-01T00:00:00Z --host-name 'a b' >"$TMP/lines"
expect_match '^pfbpf_host,host=a\\ b,.* 1577836801000000000$' "$TMP/lines"

# Unknown is not 0.
"$TOOLS/named_cgroups" "$TMP/odd.pfdb" '=cmd|x' 'a"b,c' $'new\nline' $'bad\xff\e[2J' '-2+3'
"$PFBPF" export "$TMP/odd.pfdb" --format prometheus >"$TMP/page"
expect_no_match '^pfbpf_container_(cpi|cycles)' "$TMP/page"
expect_match '^pfbpf_unavailable_info\{.*metric="cpi",reason="[^"]' "$TMP/page"

"$PFBPF" export "$TMP/odd.pfdb" --format csv --step 1m | csv_to_json >"$TMP/csv.json"
cat >"$TMP/names.json" <<'EOF'
["'=cmd|x", "a\"b,c", "new\\x0aline", "bad\\xff\\x1b[2J", "'-2+3"]
EOF
expect_json "(sort_by(.cpus) | map(.name)) == $(cat "$TMP/names.json") and .[0].cpi == \"\"" "$TMP/csv.json"
"$PFBPF" export "$TMP/odd.pfdb" --step 1m >"$TMP/odd.json"
expect_json "(.steps[0].cgroups | sort_by(.counters.cpu_ns) | map(.name)) == $(tr -d "'" <"$TMP/names.json")" "$TMP/odd.json"
for format in json csv prometheus openmetrics influx; do
    "$PFBPF" export "$TMP/odd.pfdb" --format "$format" >"$TMP/out"
    iconv -f UTF-8 -t UTF-8 "$TMP/out" >/dev/null
    expect_no_match $'\e|^line' "$TMP/out"
done

printf '1.0,1000,,cycles,1000000000,100.00,,\n' | "$PFBPF" import -o "$TMP/undated.pfdb" - 2>/dev/null
expect_exit 1 'has no date.*--start' "$PFBPF" export "$TMP/undated.pfdb" --format influx
expect_exit 1 'give --host-name' "$PFBPF" export "$TMP/undated.pfdb" --format influx --start now
expect_exit 2 "did you mean 'influx'" "$PFBPF" export "$TMP/demo.pfdb" --format influks
expect_exit 2 'use --format openmetrics' "$PFBPF" export "$TMP/demo.pfdb" --format prometheus --step 1s
expect_exit 1 'cannot write' sh -c "'$PFBPF' export '$TMP/demo.pfdb' >/dev/full"
