# shellcheck shell=dash disable=SC2016
# `stat -p` follows one process on a CPU that it shares.

act() {
    profile web demand=3 rfo=1 prefetch=2 cxl_percent=55 remote_percent=15
    profile batch demand=5 rfo=7 prefetch=40 parallel=6 cxl_percent=20 remote_percent=35
    for name in web batch; do
        tenant $name 1
        behave $name
    done
    start_watcher pfbpf stat --json -p "$(pid_of web)" --profile minimal --budget off -- >stat.json
    run_for 2 web batch
    stop_watcher
    save_ledger
}

judge() {
    expect_near "the process's counts match the ledger" 3 '
        ($ledger.profiles.web | by_signal($events)) as $want | ($stat | core_signals[]) as $signal
        | {what: $signal, got: $stat.cgroups[0].counters[$signal], want: $want[$signal]}'
}
