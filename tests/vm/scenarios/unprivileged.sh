# shellcheck shell=dash disable=SC2016
# pfbpf as a plain user with CAP_BPF and CAP_PERFMON, on a kernel as Debian sets it up (level 3)
# and as the mainline does (level 2).

record_at_level() {
    echo "$1" >/proc/sys/kernel/perf_event_paranoid
    start_watcher /bin/setpriv --reuid 65534 --regid 65534 --clear-groups \
        --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon \
        pfbpf record -o "level$1.db" --budget off --profile minimal --
    run_for "$2" "level$1"
    stop_watcher
}

act() {
    chmod 777 . /tmp
    umask 0
    for name in level2 level3; do
        profile $name demand=3 cxl_percent=55
        tenant $name 1
        behave $name
    done
    record_at_level 2 2
    record_at_level 3 1
    save_ledger
}

judge() {
    report level2
    report level3
    expect_near "at level 2, the two capabilities are enough for the counters" 3 '
        against_ledger($level2; $ledger; $events; "level2"; "cycles", "instructions", "demand_cxl")'
    expect "and for the uncore" '[$level2.units[].counters[]] | any(. > 0)'
    expect "at level 3, pfbpf either counts or names the sysctl" '
        $level3 | cgroup("level3").counters.cycles > 0 or (notes | test("perf_event_paranoid"))'
}
