#!/usr/bin/env bash
# The CPU time and peak memory of an import of `perf stat -x, -I` with 500 cgroups and 20 events, at
# two lengths, beside awk adding up the same file by cgroup and event. Each is the best of three
# runs. Ten times the input may take 12 times the time and 1.5 times the memory.
source tests/e2e/lib.sh

generate() {
    awk -v intervals="$1" 'BEGIN {
        for (t = 1; t <= intervals; t++) for (c = 0; c < 500; c++) for (e = 0; e < 20; e++)
            printf "%6d.001050000,%d,,%s,work.slice/job%d.service,200000000,20.00,,\n",
                t, rand() * 1e9, e ? "some.event_" e : "cycles", c
    }' >"$TMP/perf.csv"
}

# Prints the CPU seconds and the peak resident KiB.
measure() {
    for _ in 1 2 3; do
        /usr/bin/time -f '%U %S %M' "$@" 2>&1 >/dev/null
    done | awk '{ print $1 + $2, $3 }' | sort -n | sed -n 1p
}

[ -x /usr/bin/time ] || skip "needs GNU time"
import=("$PFBPF" import -q --force -o "$TMP/out.pfdb" "$TMP/perf.csv")
generate 30
read -r short_s short_kib < <(measure "${import[@]}")
generate 300
read -r long_s long_kib < <(measure "${import[@]}")
# shellcheck disable=SC2016 # for awk
read -r awk_s _ < <(measure awk -F, '{ sum[$5, $4] += $2 }' "$TMP/perf.csv")

awk -v short_s="$short_s" -v long_s="$long_s" -v awk_s="$awk_s" -v short_kib="$short_kib" \
    -v long_kib="$long_kib" 'BEGIN {
    printf "3,000,000 lines: %.2f s (%.1f times awk), %.1f MiB\n", long_s, long_s / awk_s, long_kib / 1024
    printf "ten times the input: %.1f times the time (target 12), %.2f times the memory (target 1.5)\n",
        long_s / short_s, long_kib / short_kib
    exit long_s > 12 * short_s || long_kib > 1.5 * short_kib
}'
