# shellcheck shell=dash disable=SC2016
# With neither PEBS nor IBS, pfbpf samples time: on cycles where there is a PMU, else on the clock.

act() {
    tenant busy 1
    start_recording live --sample --budget off
    run_for 1 busy
    stop_watcher
}

judge() {
    report live --by function
    expect "the hot function comes first" '$live.functions[0].function | test("^execute")'
}
