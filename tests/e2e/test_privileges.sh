#!/bin/bash
# What counting needs, what it gives up, and what a command inherits.
source tests/e2e/collector.sh
need_command setpriv

chmod 755 "$TMP"
install -m 755 "$PFBPF" "$TMP/pfbpf"
install -d -o 65534 "$TMP/home"

# as_nobody CAPABILITIES COMMAND...
as_nobody() {
    setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps "-all$1" --ambient-caps "-all$1" \
        "${@:2}"
}

expect_exit 1 "needs root, or CAP_BPF and CAP_PERFMON.*setcap" as_nobody "" "$TMP/pfbpf" stat -- true
expect_exit 1 "needs CAP_PERFMON too" as_nobody ,+bpf "$TMP/pfbpf" stat -- true
expect_exit 1 "needs CAP_BPF too" as_nobody ,+perfmon "$TMP/pfbpf" stat -- true

as_nobody ,+bpf,+perfmon "$TMP/pfbpf" record -e page-faults --tasks --duration 300ms \
    -o "$TMP/home/nobody.db"
report home/nobody
expect_json '[.cgroups[].counters.cpu_ns] | add > 0' "$TMP/home/nobody.json"
if [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ]; then
    expect_json '[.cgroups[].counters["page-faults"]] | add != null' "$TMP/home/nobody.json"
else
    expect_json '([.cgroups[].counters["page-faults"]] | add != null)
        or any(.notes[]; .text | test("perf_event_paranoid"))' "$TMP/home/nobody.json"
fi

# The command is as it would be if a user without capabilities had run it.
describe='grep -E "^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs|SigBlk|SigIgn|Uid|Gid)" /proc/self/status
    ls /proc/self/fd; cat /proc/self/limits; grep Cpus_allowed: /proc/self/status'
ulimit -Sn 200
as_nobody "" sh -c "$describe" >"$TMP/plain"
as_nobody ,+bpf,+perfmon "$TMP/pfbpf" stat -e page-faults --flush-caches --log-fd 9 \
    -- sh -c "$describe" >"$TMP/under-stat" 9>/dev/null
diff "$TMP/plain" "$TMP/under-stat"
as_nobody ,+bpf,+perfmon "$TMP/pfbpf" record -o "$TMP/home/child.db" \
    -- sh -c "$describe" >"$TMP/under-record"
diff "$TMP/plain" "$TMP/under-record"
if command -v setcap >/dev/null && ! findmnt -no OPTIONS -T "$TMP" | grep -q nosuid; then
    install -m 755 "$PFBPF" "$TMP/capable"
    setcap cap_bpf,cap_perfmon=ep "$TMP/capable"
    as_nobody "" "$TMP/capable" record -o "$TMP/home/setcap.db" \
        -- sh -c "$describe" >"$TMP/under-setcap"
    diff "$TMP/plain" "$TMP/under-setcap"
else
    echo "skipped: file capabilities, which need setcap and a file system without nosuid"
fi

# Root keeps CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAP_PERFMON and CAP_BPF, and cannot regain more.
allowed=$((1 << 1 | 1 << 2 | 1 << 38 | 1 << 39))
[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || allowed=$((allowed | 1 << 21))
start_recorder root
for set in CapEff CapPrm CapInh CapAmb; do
    held=$(status_of "$RECORDER" "$set")
    (((16#$held & ~allowed) == 0)) || fail "$set is $held"
done
[ "$(status_of "$RECORDER" NoNewPrivs)" = 1 ] || fail "the recorder could gain privileges"
stop_recorder root

if unshare --mount true; then
    expect_exit 1 "CONFIG_DEBUG_INFO_BTF" unshare --mount \
        sh -c "mount -t tmpfs none /sys/kernel/btf && exec $PFBPF stat -- true"
    # With no cgroups mounted they are still counted, and a note says what is missing.
    unshare --mount sh -c "umount -a -l -t cgroup,cgroup2
        exec $PFBPF stat --json --duration 50ms" >"$TMP/unmounted.json"
    expect_json '(.cgroups | length > 0) and any(.notes[]; .text | test("mount cgroup v2"))' \
        "$TMP/unmounted.json"
fi
