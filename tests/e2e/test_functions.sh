#!/usr/bin/env bash
# Sampling on this kernel: a program's hot function comes first, wherever its file was.
# shellcheck source=tests/e2e/collector.sh
. tests/e2e/collector.sh
need_command jq
need_command strip
! samples_loads || skip "this host samples loads, and the program waits for none"

# Beside a PMU's groups the sampler has only its turn, which a short job may miss.
ALONE=(-e page-faults)

mkdir "$CG"/{plain,hidden,stripped} "$TMP/private"
strip -o "$TMP/stripped" "$TOOLS/hot_function"

# Every process has gone, and one's file never existed here, when the only snapshot is taken.
cat >"$TMP/jobs" <<END
set -e
inside() { (echo \$BASHPID >"$CG/\$1/cgroup.procs"; shift; exec "\$@"); }
inside plain "$TOOLS/hot_function" 500
inside stripped "$TMP/stripped" 300
unshare --mount sh -ec 'mount -t tmpfs none "$TMP/private"
    cp "$TOOLS/hot_function" "$TMP/private/a;b"
    echo \$\$ >"$CG/hidden/cgroup.procs"; exec "$TMP/private/a;b" 500'
END
record run "${ALONE[@]}" --sample=997 --budget off --tasks -I 600000 -- bash "$TMP/jobs"

functions() {
    "$PFBPF" report "$TMP/run.db" --by function --json --filter "$1" >"$TMP/functions.json"
}

functions "$CG_PATH/plain"
expect_json '[.functions[0, 1].function] == ["burn_most", "burn_some"]' "$TMP/functions.json"
expect_near "the hot function's share" "$(jq '.functions[0].share' "$TMP/functions.json")" 0.8 0.15
expect_json '[.functions[].share] | add | . > 0.999 and . < 1.001' "$TMP/functions.json"

functions "$CG_PATH/hidden"
expect_json ".functions[0] | .function == \"burn_most\" and .mapping == \"$TMP/private/a;b\"" \
    "$TMP/functions.json"
functions "$CG_PATH/stripped"
expect_json '.functions[0].function == "[stripped]"' "$TMP/functions.json"

# A filter that picks only a task gives that task's samples.
functions 'a;b'
expect_json '.functions[0].function == "burn_most" and (.mappings[0].mapping | endswith("a;b"))' \
    "$TMP/functions.json"

"$PFBPF" report "$TMP/run.db" --by function --filter "$CG_PATH/plain" >"$TMP/text"
expect_match 'only where time goes' "$TMP/text"
grep -A1 FUNCTION "$TMP/text" >"$TMP/first"
expect_match '^ +[0-9.]+ +[0-9]+  burn_most +hot_function$' "$TMP/first"

"$PFBPF" report "$TMP/run.db" --folded --filter "$CG_PATH/hidden" >"$TMP/folded"
expect_match "^${CG_PATH#/}/hidden;a:b;(.*;)?burn_most [0-9]+$" "$TMP/folded"
functions "$CG_PATH/hidden"
expect_json "[.functions[].samples] | add == $(awk '{ sum += $NF } END { print sum }' "$TMP/folded")" \
    "$TMP/functions.json"

# 0.1% of a CPU pays for under 200 samples a second, whatever rate is asked for.
mkdir "$CG/frugal"
record frugal "${ALONE[@]}" --sample=5000 --budget 0.1% -- \
    sh -c "echo \$\$ >$CG/frugal/cgroup.procs; exec $TOOLS/hot_function 500"
"$PFBPF" report "$TMP/frugal.db" --folded --filter "$CG_PATH/frugal" >"$TMP/folded"
samples=$(awk '{ sum += $NF } END { print sum }' "$TMP/folded")
((samples > 0 && samples < 150)) || fail "$samples samples in half a second do not fit the budget"

# Each of these processes has stacks of its own: more in one interval than a small host's map holds.
mkdir "$CG/many"
record many "${ALONE[@]}" --sample=2000 --budget off -I 600000 -- "$WORKLOAD" forks 9000 "$CG/many"
"$PFBPF" report "$TMP/many.db" --folded --filter "$CG_PATH/many" >"$TMP/folded"
echo "samples of many processes: $(awk '{ sum += $NF } END { print sum }' "$TMP/folded")"
expect_no_match '\(other\)' "$TMP/folded"

# With whatever events this host counts by default, its turn comes.
has_hot_function() {
    "$PFBPF" report "$TMP/turns.db" --folded --filter "$CG_PATH/turns" >"$TMP/folded" 2>&1 &&
        grep -q 'burn_most [0-9]' "$TMP/folded"
}
mkdir "$CG/turns"
start_recorder turns --sample -I 200
sh -c "echo \$\$ >$CG/turns/cgroup.procs; exec $TOOLS/hot_function 120000" &
wait_for 100 has_hot_function
kill $!
stop_recorder turns

record unsampled -- true
expect_exit 1 'record with --sample' "$PFBPF" report "$TMP/unsampled.db" --by function
expect_exit 1 'record with --sample' "$PFBPF" report "$TMP/unsampled.db" --folded
