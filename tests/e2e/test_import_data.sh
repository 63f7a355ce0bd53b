#!/usr/bin/env bash
# Every outside capture imports and reports, with the totals that awk finds in the files.
source tests/e2e/lib.sh
need_shared
data=$PF_SHARED/data

import_and_report() {
    "$PFBPF" import --force -o "$TMP/run.pfdb" "$@" 2>"$TMP/said" || fail "$*: $(cat "$TMP/said")"
    "$PFBPF" report "$TMP/run.pfdb" >"$TMP/report.txt"
    expect_match imported "$TMP/report.txt"
    "$PFBPF" report "$TMP/run.pfdb" --json >"$TMP/report.json"
}

# tests/unit/import/test_captures.c checks the counts of these.
count=0
for file in "$data"/perf-stat/[0-9]* "$data"/perf-stat/mock/*; do
    import_and_report "$file"
    count=$((count + 1))
done
echo "$count captures"
[ "$count" -ge 27 ] || fail "captures are missing"

count=0
for file in "$data"/slowdown/*/{local,remote}.txt; do
    [[ $file = */local.txt ]] && tier=dram || tier=remote
    import_and_report --cpu skx --tier dram=90ns --tier remote=190ns --placement "$tier" "$file"
    instructions=$(awk '$2 == "instructions" { gsub(",", "", $1); print $1 }' "$file")
    expect_json "(.events | all(.known)) and (.cgroups | length == 1 and (.[0] | .path == \"/\" and
        .counters.instructions == $instructions and .metrics.far_slowdown.value >= 0 and
        .metrics.slowdown_if_far.value >= 0))" "$TMP/report.json"
    count=$((count + 1))
done
echo "$((count / 2)) pairs of runs"
[ "$count" -ge 112 ] || fail "runs are missing"

for file in "$data"/slowdown/series/*; do
    import_and_report --cpu skx "$file"
    expect_near "${file##*/}" "$(jq '.cgroups[0].counters.instructions' "$TMP/report.json")" \
        "$(awk -F, '$4 == "instructions" { sum += $2 } END { printf "%.0f", sum }' "$file")" 0
done

count=0
for host in "$data"/contention/*/; do
    import_and_report --cpu spr "$host/cgroups.csv.gz" "$host/uncore.csv.gz"
    cycles=$(zcat "$host/cgroups.csv.gz" | awk -F, '$4 == "cycles" { sum["/" $5] += $2 }
        END { for (path in sum) if (sum[path]) printf "\"%s\": %.0f,", path, sum[path] }')
    lines=$(zcat "$host/uncore.csv.gz" | awk -F, '/unc_m_cas_count.rd/ { sum += $2 }
        END { printf "%.0f", sum }')
    expect_json "(.events | all(.known)) and
        (.cgroups | map({(.path): .counters.cycles}) | add) == {${cycles%,}} and
        (([.units[].counters.imc_reads] | add) / $lines - 1 | fabs) < 0.001" "$TMP/report.json"
    count=$((count + 1))
done
echo "$count hosts"
[ "$count" -ge 27 ] || fail "hosts are missing"
