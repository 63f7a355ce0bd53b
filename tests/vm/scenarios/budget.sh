# shellcheck shell=dash disable=SC2016
# Two tenants switch so often that reading the counters each time would exceed the budget.

act() {
    profile web demand=3 rfo=1 prefetch=2 cxl_percent=55 remote_percent=15
    profile cron demand=2 rfo=2 prefetch=9 cxl_percent=40 remote_percent=5
    for name in web cron; do
        tenant $name 1 -s
        behave $name
    done
    start_recording live --profile minimal --budget 0.4%
    run_for 6 web cron
    stop_watcher
    save_ledger
}

judge() {
    report live
    expect "pfbpf reads only some of the switches" '$live.health.coverage < 0.8'
    # The mock stops the clocks during a read, and real counters do not.
    expect_near "its estimates match the ledger" 3 '
        ("web", "cron") as $name | against_ledger($live; $ledger; $events; $name;
            ($live | core_signals - ["cycles", "ref_cycles", "instructions"])[])'
}
