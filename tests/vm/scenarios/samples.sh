# shellcheck shell=dash disable=SC2016
# Load samples, from PEBS or IBS. Each tenant's samples point into its own memory.

act() {
    profile far demand=4 cxl_percent=100
    profile near demand=4
    tenant far 1 -m 1 -n "$(far_node)"
    tenant near 1 -m 1 -n 0
    mock load far "$(cat /tmp/far.address)" 700 1
    mock load near "$(cat /tmp/near.address)" 180 0
    behave far
    behave near
    far_node >node.json
    start_recording live --sample --budget off
    run_for 4 far near
    stop_watcher
    save_ledger
}

judge() {
    report live
    expect "each tenant has at least 20 samples" '[$ledger.profiles["far", "near"].samples] | min >= 20'
    expect_near "every sample reaches its cgroup" 0 '
        ("far", "near") as $name
        | {what: $name, got: ($live | cgroup($name).samples.loads), want: $ledger.profiles[$name].samples}'
    expect "they flow from the tenant's CPU to the node that holds its pages" \
        '$live | [cgroup("far", "near").samples.flows | map([.cpu, .node, .tier])]' \
        '[[[1, $node, "cxl"]], [[1, 0, "dram"]]]'
    expect_near "their latency is right to a histogram's bucket" 15 '
        $live | {what: "far", got: cgroup("far").samples.latency.cxl.p50_cycles, want: 700},
        {what: "near", got: cgroup("near").samples.latency.dram.p99_cycles, want: 180}'
}
