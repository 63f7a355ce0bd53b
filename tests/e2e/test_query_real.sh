#!/bin/bash
# Phases of a real series: triangle counting on the Twitter graph, at 100 ms on a Skylake server.
# A plot of its CPI shows three sharp changes, a plateau between the first two, a long flat stretch
# with a dip near its start, and a climb at the end. The times below are read off that plot.
source tests/e2e/lib.sh
need_shared

check() {
    "$PFBPF" import --cpu skx -o "$TMP/$1" "$PF_SHARED/data/slowdown/series/tc-twitter.$1.csv"
    "$PFBPF" query "$TMP/$1" cpi --json | jq '.series[0] | del(.points)' >"$TMP/q.json"
    for change in "$2" "$3" "$4"; do
        expect_json "any(.phases[]; (.begin_s - $change | fabs) <= 0.5)" "$TMP/q.json"
    done
    expect_json "def at(t): .phases[] | select(.begin_s <= t and t < .end_s);
        at(15) == at(64) and at(120) == at(220) and at(15).mean > 1.25 * at(120).mean
        and at(97).mean < at(120).mean and at($4 - 2).mean > 1.25 * at(120).mean" "$TMP/q.json"
    expect_json '(.phases | length) <= 15 and .model.season_s == null' "$TMP/q.json"
}

check local 9.7 66 363.7
check remote 12.5 73.6 394.6
