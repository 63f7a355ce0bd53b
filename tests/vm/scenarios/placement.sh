# shellcheck shell=dash disable=SC2016
# One tenant binds its memory to the far node, and one to DRAM.

act() {
    tenant far 0 -s -m 16 -n "$(far_node)"
    tenant near 1 -s -m 48 -n 0
    far_node >node.json
    resume far near
    start_recording live --placement-budget off
    sleep 3
    awk '$3 ~ /^(MemFree|Inactive\(file\)):$/ { kib += $4 } END { print kib }' \
        /sys/devices/system/node/node0/meminfo >room_kib.json
    stop_watcher
}

judge() {
    report live
    expect_near "each tenant's memory shows on its node" 2 '
        $live | cgroup("far") as $far
        | {what: "far", got: $far.node_bytes["\($node)"], want: (16 * 1048576)},
          {what: "near", got: cgroup("near").node_bytes["0"], want: (48 * 1048576)}'
    expect_near "and on its tier" 2 '
        $live | {what: "far", got: cgroup("far").metrics.cxl_resident_bytes.value, want: (16 * 1048576)},
        {what: "near", got: cgroup("near").metrics.cxl_resident_bytes.value, want: 0}'
    "$PFBPF" whatif live.db far --move dram --json >move.json
    expect_near "a move knows the room on its socket's DRAM" 5 \
        '{what: "room", got: $move.change.room_bytes.value, want: ($room_kib * 1024)}'
}
