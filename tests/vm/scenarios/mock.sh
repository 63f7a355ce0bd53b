# shellcheck shell=dash disable=SC2016
# The mock itself, seen through stock perf alone. The other scenarios rest on this one.

if [ "$CPU" = zen5 ]; then
    KNOWN=event=0x43,umask=0x80 KNOWN_NAME=ls_dmnd_fills_from_sys.alternate_memories
    UNKNOWN=event=0x43,umask=0x81 TOO_MANY=7
else
    KNOWN=event=0x2a,umask=0x1,offcore_rsp=0x703c00001 KNOWN_NAME=OCR.DEMAND_DATA_RD.CXL_MEM
    UNKNOWN=event=0x2a,umask=0x1,offcore_rsp=0x703c00003 TOO_MANY=5
fi

case $CPU in
spr) LOADS='{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/pp}' ;;
gnr) LOADS=cpu/mem-loads,ldlat=30/pp ;;
zen5) LOADS=ibs_op// ;;
esac

group_of() {
    echo "{$(yes "cpu/$KNOWN/" | head -n "$1" | paste -sd,)}"
}

act() {
    profile web demand=3 cxl_percent=60
    tenant web 1
    behave web
    start_watcher perf stat -a -j -o counts.lines --for-each-cgroup web \
        -e "instructions,cpu/$KNOWN,name=known/,cpu/$UNKNOWN,name=unknown/" --
    run_for 1 web
    stop_watcher
    save_ledger

    mock load web "$(cat /tmp/web.address)" 700 1
    start_watcher perf record -a -d -W -F 200 -e "$LOADS" -o /tmp/perf.data --no-bpf-event -N --
    run_for 0.5 web
    stop_watcher
    save_ledger sampled
    perf script -i /tmp/perf.data -F addr,weight >samples.txt

    perf stat -a -j -o fits.lines -e "$(group_of $((TOO_MANY - 1)))" true
    perf stat -a -j -o crowded.lines -e "$(group_of "$TOO_MANY")" true || true
}

judge() {
    read_perf counts fits crowded
    expect_near "perf's counts match the ledger" 0.5 '
        ($counts | perf_counts("web")) as $perf | $ledger.profiles.web
        | {what: "known", got: $perf.known, want: .counts["'$KNOWN_NAME'"]},
          {what: "instructions", got: $perf.instructions, want: by_signal($events).instructions}'
    expect "an encoding that is one bit off counts nothing, and is noted" \
        '[($counts | perf_counts("web").unknown), ($ledger.unknown | length)]' '[0, 1]'
    expect "perf record gets each sample, with its latency" \
        "$(grep -c ' 700$' samples.txt || true) | select(. > 20)" '$sampled.profiles.web.samples'
    expect "a group that fills the counters runs, and one of $TOO_MANY is refused" \
        '[$fits, $crowded] | map(any(.["counter-value"] == "<not supported>"))' '[false, true]'
}
