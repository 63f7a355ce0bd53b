#!/bin/bash
# What counting costs a real server: Redis's throughput bare, under pfbpf and under perf.
#
# redis-benchmark sends SETs over a Unix socket, one at a time, from a cgroup of its own to a server
# in another. They share one CPU, so each request takes two switches between cgroups: the worst case
# for either tool. Both run at real-time priority, which keeps other load off their run queue.
#
# Runs are short and alternate, with the tools in shuffled order and a bare run before each. A cost
# is the median over the rounds of the throughput lost against the run before, with the 95%
# confidence interval of that median. "nothing" is a second bare run, and shows the noise.
#
# The events are the same four software ones as in bench_switch.sh. ROUNDS and EVENTS change them.
source tests/e2e/collector.sh
need_command perf
need_command redis-benchmark
need_command redis-check-rdb

ROUNDS=${ROUNDS:-41}
EVENTS=${EVENTS:-cpu-clock,page-faults,minor-faults,major-faults}
mkdir "$CG/server" "$CG/client"

cat >"$TMP/in" <<END
echo 0 >$CG/\$1/cgroup.procs && shift && exec $(high_priority) taskset -c $LAST_CPU "\$@"
END
# Debian has one binary for the server and its checkers, which goes by the name that it is run
# under.
ln -s "$(command -v redis-check-rdb)" "$TMP/redis-server"
sh "$TMP/in" server "$TMP/redis-server" --port 0 --unixsocket "$TMP/socket" --save "" --dir "$TMP" \
    >"$TMP/server.log" &
wait_for 60 test -S "$TMP/socket"
client=(sh "$TMP/in" client redis-benchmark -s "$TMP/socket" -c 1 -t set -n 15000 --csv)

under() {
    case $1 in
    nothing) "${client[@]}" ;;
    pfbpf)
        "$PFBPF" record --hierarchy unified --force -o "$TMP/bench.db" --events "$EVENTS" \
            -- "${client[@]}" 2>"$TMP/stderr"
        ;;
    perf)
        perf stat -a -e "$EVENTS" --for-each-cgroup "${CG_PATH#/}/server,${CG_PATH#/}/client" \
            -o "$TMP/perf.txt" -- "${client[@]}"
        expect_no_match 'not (supported|counted)' "$TMP/perf.txt" >&2
        sleep 1.2 # the kernel keeps perf's scheduler hook for a second
        ;;
    esac | awk -F'"' '$2 == "SET" { print $4 }'
}

for _ in $(seq "$ROUNDS"); do
    for tool in $(shuf -e nothing pfbpf perf); do
        bare=$(under nothing)
        with=$(under "$tool")
        echo "{\"tool\": \"$tool\", \"bare\": $bare, \"with\": $with}"
    done
done >"$TMP/runs"

# The ranks that bound a median are 0.98 / sqrt(n) to either side of it.
jq -s 'def at(q): sort | .[(length - 1) * ([0, q, 1] | sort | .[1]) | round];
    group_by(.tool) | map((0.98 / (length | sqrt)) as $reach | {key: .[0].tool, value:
        ([map(.with) | at(0.5)] + (map(100 * (1 - .with / .bare))
            | [at(0.5), at(0.5 - $reach), at(0.5 + $reach)]))}) | from_entries' \
    "$TMP/runs" >"$TMP/results"

printf '%-10s %10s  %s\n' "" requests/s "cost (95% interval), $ROUNDS rounds"
for tool in nothing pfbpf perf; do
    read -r -a figures < <(jq -r ".$tool | @tsv" "$TMP/results")
    printf '%-10s %10.0f  %4.1f%% (%.1f to %.1f)\n' "$tool" "${figures[@]}"
done
ratio=$(jq '.pfbpf[1] / .perf[1]' "$TMP/results")
verdict=$(jq -r 'if .pfbpf[1] <= .perf[1] / 3 then "met" else "MISSED" end' "$TMP/results")
printf 'pfbpf / perf stat --for-each-cgroup  %.2f  target 0.33  %s\n' "$ratio" "$verdict"
[ "$verdict" = met ]
