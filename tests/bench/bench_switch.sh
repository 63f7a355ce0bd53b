#!/bin/bash
# The time that counting adds to a context switch, for pfbpf and for perf.
#
# Two processes pass a byte through pipes on one CPU, in two cgroups and then in one. A run's figure
# is a median over short chunks of trips. Beside each chunk the workload times work that no tool
# slows, and a run in which that was 4% off the machine's best pace is repeated. Each run under a
# tool is paired with a bare run just before it, the tools take turns in shuffled order, and the
# table has the median and the quartiles of the differences over all rounds.
#
# The events are software ones, which every machine has. Like hardware counters, and unlike
# context-switches, they cost nothing at a switch until they are read.
#
# PERF_BPF is the path of a perf built with BUILD_BPF_SKEL=1. ROUNDS and EVENTS change the defaults.
source tests/e2e/collector.sh
need_command perf

ROUNDS=${ROUNDS:-9}
EVENTS=${EVENTS:-cpu-clock,page-faults,minor-faults,major-faults}
mkdir "$CG/a" "$CG/b"

bounce="taskset -c $LAST_CPU $WORKLOAD bounce 15000 $CG/a"
best_pace=$(for _ in $(seq 20); do $bounce "$CG/b"; done | jq -s 'map(.pace_ns) | sort | .[2]')

# Prints the ns of a switch across cgroups, and of one within a cgroup.
cat >"$TMP/bounce" <<END
for other in b a; do
    for try in 1 2 3 4 5 6 7 8; do
        run=\$($bounce $CG/\$other)
        echo "\$run"
        pace=\${run##* }
        [ "\${pace%?}" -gt $((best_pace * 104 / 100)) ] || break
    done | jq -s 'min_by(.pace_ns).ns_per_switch'
done | jq -sc .
END

under_pfbpf() {
    "$PFBPF" record --hierarchy unified --force -o "$TMP/bench.db" --events "$EVENTS" "$@" \
        -- sh "$TMP/bounce" 2>"$TMP/stderr"
}

under_perf() {
    "$@" -a -e "$EVENTS" --for-each-cgroup "${CG_PATH#/}/a,${CG_PATH#/}/b" -o "$TMP/perf.txt" \
        -- sh "$TMP/bounce"
    expect_no_match 'not (supported|counted)' "$TMP/perf.txt" >&2
    sleep 1.2 # the kernel keeps perf's scheduler hook for a second
}

under() {
    case $1 in
    "pfbpf") under_pfbpf ;;
    "pfbpf --budget off") under_pfbpf --budget off ;;
    "pfbpf --tasks") under_pfbpf --tasks ;;
    "pfbpf --tasks --budget off") under_pfbpf --tasks --budget off ;;
    "perf stat --for-each-cgroup") under_perf perf stat ;;
    "perf stat --bpf-counters") under_perf "$PERF_BPF" stat --bpf-counters ;;
    esac
}

tools=("pfbpf" "pfbpf --budget off" "pfbpf --tasks" "pfbpf --tasks --budget off"
    "perf stat --for-each-cgroup")
if [ -n "${PERF_BPF:-}" ]; then
    tools+=("perf stat --bpf-counters")
else
    echo "PERF_BPF is not set, so perf stat --bpf-counters is left out."
fi

for _ in $(seq "$ROUNDS"); do
    mapfile -t order < <(printf '%s\n' "${tools[@]}" | shuf)
    for tool in "${order[@]}"; do
        bare=$(sh "$TMP/bounce")
        with=$(under "$tool")
        echo "{\"tool\": \"$tool\", \"bare\": $bare, \"with\": $with}"
    done
done >"$TMP/runs"

jq -s 'def at(q): sort | .[(length - 1) * q | round] | round;
    def added(i): map(.with[i] - .bare[i]) | [at(0.5), at(0.25), at(0.75)];
    {bare: (map(.bare[0]) | at(0.5)), tools: (group_by(.tool)
        | map({key: .[0].tool, value: (added(0) + added(1))}) | from_entries)}' \
    "$TMP/runs" >"$TMP/results"

echo "ns added to a switch of $(jq .bare "$TMP/results") ns, counting $EVENTS"
printf '%-30s %22s %22s\n' "median (quartiles), $ROUNDS rounds" "across cgroups" "within a cgroup"
for tool in "${tools[@]}"; do
    read -r -a ns < <(jq -r --arg tool "$tool" '.tools[$tool] | @tsv' "$TMP/results")
    printf '%-30s %22s %22s\n' "$tool" "${ns[0]} (${ns[1]} to ${ns[2]})" \
        "${ns[3]} (${ns[4]} to ${ns[5]})"
done

missed=0
compare() {
    local ratio verdict=met
    ratio=$(jq --arg a "$1" --arg b "$2" '.tools | .[$a][0] / .[$b][0]' "$TMP/results")
    [ "$(jq -n "$ratio <= $3")" = true ] || verdict=MISSED missed=1
    printf '%-19s / %-28s %5.2f  target %.2f  %s\n' "$1" "$2" "$ratio" "$3" "$verdict"
}
echo
compare "pfbpf --budget off" "perf stat --for-each-cgroup" 0.35
compare "pfbpf" "perf stat --for-each-cgroup" 0.15
if [ -n "${PERF_BPF:-}" ]; then
    compare "pfbpf --budget off" "perf stat --bpf-counters" 0.6
    compare "pfbpf" "perf stat --bpf-counters" 0.25
fi
exit "$missed"
