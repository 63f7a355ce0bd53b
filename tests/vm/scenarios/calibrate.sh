# shellcheck shell=dash disable=SC2016
# The mock counts about one miss for each access that calibrate makes, on the node that it reads.
# It also counts while calibrate reads the uncore, which with --quick would be most of the time.
# RFOs are few, as they add to the memory controllers' reads, and make that pause look busy.
# Two CXL events are wrong, as an inferred encoding may be: one is dead, and one also counts DRAM.

act() {
    profile node0 demand=15 rfo=6 parallel=100
    profile node1 demand=15 rfo=6 parallel=100 cxl_percent=100
    mock rate OCR.DEMAND_RFO.CXL_MEM node1 0
    mock rate OCR.READS_TO_CORE.CXL_MEM node0 70000
    mock follow
    pfbpf calibrate --size 32M "$NODE_TIER" -o calibration.json
    start_recording live --calibration calibration.json
    sleep 1
    stop_watcher
}

judge() {
    report live
    expect "each node gets a latency, a bandwidth and a latency under load" '
        $calibration.memory | map([.node, .tier, ([.latency_ns, .bytes_per_s, .loaded[0].latency_ns]
                                                  | min > 0)])' '[[0, "dram", true], [1, "cxl", true]]'
    expect "the two wrong events fail, and no other" \
        '[$calibration.events[] | select(.result == "failed").signal] | sort' '["reads_cxl", "rfo_cxl"]'
    expect "right ones pass, in the cores and in the uncore" '
        ["demand_cxl", "demand_dram", "cha_demand_cxl_requests", "imc_reads"]
        - [$calibration.events[] | select(.result == "passed").signal]' '[]'
    expect "a recording leaves out the events that failed" \
        '$live | core_signals | map(select(IN("demand_cxl", "reads_cxl", "rfo_cxl")))' '["demand_cxl"]'
    expect_near "and takes the measured latency" 0.1 '
        {what: "cxl", got: $live.tiers.cxl.idle_latency_ns, want: $calibration.memory[1].latency_ns}'
}
