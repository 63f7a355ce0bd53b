# shellcheck shell=dash disable=SC2016
# A real PMU driver, Arm's PMUv3. Two tenants share a CPU, and each runs a loop of known length.

# More than the PMU's six general counters, so that they take turns. Event 8 is INST_RETIRED.
twelve_events() {
    seq 12 | sed 's|.*|armv8_pmuv3/event=0x8,name=copy&/|' | paste -sd,
}

run_loops() {
    resume short long
    sleep 0.1
    wait_for is_stopped "$(pid_of short)"
    wait_for is_stopped "$(pid_of long)"
    stop_watcher
}

act() {
    # QEMU's counter also sees what its other CPUs execute, so everything runs on one.
    taskset -p 2 $$
    tenant short 1 -i 1000000000
    tenant long 1 -i 2000000000
    start_recording plain
    run_loops
    start_recording multiplexed --events "$(twelve_events)"
    run_loops
}

judge() {
    report plain
    report multiplexed
    expect_near "instructions match the loops" 1 '
        (["short", 1e9], ["long", 2e9]) as [$name, $want]
        | {what: $name, got: ($plain | cgroup($name).counters.instructions), $want}'
    expect "twelve events take turns" '[$multiplexed | cgroup("long").coverage[]] | min < 0.9'
    expect_near "and each still matches" 1 '
        (["short", 1e9], ["long", 2e9]) as [$name, $want] | "copy\(range(12) + 1)" as $event
        | {what: "\($name) \($event)", got: ($multiplexed | cgroup($name).counters[$event]), $want}'
}
