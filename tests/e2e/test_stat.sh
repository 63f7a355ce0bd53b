#!/bin/bash
# pfbpf stat on a command, a process, a cgroup and the host.
source tests/e2e/collector.sh

stat_json() {
    "$PFBPF" stat --hierarchy unified --json --log-fd 3 "$@" 3>"$TMP/stat.json" >"$TMP/stat.out"
}

subject() {
    jq ".cgroups[0].counters.$1" "$TMP/stat.json"
}

# A command's row has its children, in whatever cgroup, and nothing else.
mkdir -p "$CG/"{job/inner,job-2,idle}
stat_json --flush-caches -- "$WORKLOAD" steady 500 "$CG/job/inner"
expect_json '.cgroups | length == 1 and .[0].path == "workload"' "$TMP/stat.json"
expect_json '[.tasks[].comm] | unique - ["pfbpf"] == ["workload"]' "$TMP/stat.json"
expect_near "a command's faults" "$(subject page_faults)" "$(jq .page_faults "$TMP/stat.out")" 0.02
expect_near "a command's time" "$(subject cpu_ns)" "$(jq .cpu_ns "$TMP/stat.out")" 0.03

# A cgroup has its descendants but not its namesakes, however it is spelt.
for typed in "$CG_PATH/job" "${CG_PATH#/}/job/" "$CG/job"; do
    stat_json -G "$typed" -- sh -c "$WORKLOAD steady 50 $CG/job-2 >/dev/null
        $WORKLOAD steady 50 $CG/job/inner"
    expect_json "[.cgroups[].path] == [\"$CG_PATH/job\"]" "$TMP/stat.json"
    expect_near "$typed" "$(subject page_faults)" "$(jq .page_faults "$TMP/stat.out")" 0.01
done
stat_json -G "$CG/idle" --duration 50ms
expect_json '.cgroups[0].counters.cpu_ns == 0' "$TMP/stat.json"

# A running process is followed, with its later children, until it ends.
mkfifo "$TMP/go"
sh -c "read -r _ <$TMP/go; $WORKLOAD steady 500 $CG/job >$TMP/process.out; true" &
stat_json -p $! -- sh -c "echo >$TMP/go; exec sleep 600" || [ $? = 143 ]
expect_near "a process" "$(subject page_faults)" "$(jq .page_faults "$TMP/process.out")" 0.02

stat_json --duration 50ms
expect_json '.source == "live" and (.cgroups | length > 0)' "$TMP/stat.json"

expect_exit 7 "" "$PFBPF" stat -e page-faults -- sh -c 'exit 7'
expect_match '^== sh$' "$TMP/stdout"
expect_match '^ +[1-9][0-9]* +page_faults' "$TMP/stdout"
expect_exit 139 "" "$PFBPF" stat -- sh -c 'ulimit -c 0; kill -SEGV $$'
expect_exit 127 "cannot run no-such-command" "$PFBPF" stat -- no-such-command
expect_exit 126 "Permission denied" "$PFBPF" stat -- "$TMP/stat.json"

# A signal ends the command too, and the summary is still printed.
"$PFBPF" stat -- sh -c "touch $TMP/started; exec sleep 600" >"$TMP/summary" &
wait_for 60 test -e "$TMP/started"
kill -TERM $!
expect_exit 143 "" wait $!
expect_match cpu_ns "$TMP/summary"

expect_exit 1 "no cgroup $CG_PATH/absent" "$PFBPF" stat -G "$CG_PATH/absent" -- touch "$TMP/ran"
expect_exit 1 "cannot follow process 2147483647" "$PFBPF" stat -p 2147483647
expect_exit 2 "not both" "$PFBPF" stat -p 1 -G /
expect_exit 2 "after --" "$PFBPF" stat true
expect_exit 2 "not open for writing" "$PFBPF" stat --log-fd 77 -- true
expect_exit 2 "no-such-event" "$PFBPF" stat -e no-such-event -- touch "$TMP/ran"
for budget in 0 101 -1 nan 1x ""; do
    expect_exit 2 "takes a percentage" "$PFBPF" stat --budget "$budget" -- true
done
[ ! -e "$TMP/ran" ] || fail "a command ran although nothing was counting"
