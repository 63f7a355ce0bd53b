#!/usr/bin/env bash
# Past each limit of docs/import.md the import stops, though its input has no end, and below them it
# works. All of it runs under a cap on memory and on CPU time.
source tests/e2e/lib.sh

# capped MIB ARGUMENT...: the cap is on the heap and other private memory.
capped() (
    ulimit -d $(($1 * 1024)) -t 20
    shift
    exec "$PFBPF" import -q --force -o "$TMP/out.pfdb" "$@"
)

# refused MIB PATTERN AWK_STATEMENT [OPTION...]: the statement runs for ever, with i counting up.
refused() {
    expect_exit 1 "$2" capped "$1" "${@:4}" - < <(trap - ERR && awk '
        function times(text, count) { while (length(text) < count) text = text text
                                      return substr(text, 1, count) }
        BEGIN { long = times("x", 4000); tail = ",1000,100.00,,"; for (i = 1;; i++) '"$3"' }')
    cut -c 1-130 "$TMP/stderr"
    [ ! -e "$TMP/out.pfdb" ] || fail "a refused import left a file"
}

refused 16 'longer than 65536 bytes' 'printf "%s", long'
refused 16 'no count in 64 MiB' 'print long'
refused 16 'no count in 64 MiB' 'print times(" ", 1000)'
refused 16 'more than 1.0 MiB of text; --max-size' 'print "1.0,5,,cycles," long tail' --max-size 1MiB
refused 16 'path is longer than 4095' 'print "1.0,5,,cycles," long long tail'
refused 16 "event's name is longer than 511" 'print "1.0,5,," long tail'
refused 32 'more than 16384 different event names' 'print "1.0,5,,event" i tail'
refused 32 'more than 1024 different events' 'print int(i / 100) + 1 ".0,5,,event" i tail'
refused 16 'more than 256 sockets' 'print "1.0,S" i ",1,5,,unc_cha_clockticks" tail'
refused 16 'not in seconds from the start' 'print i "0000000.0,5,,cycles" tail'
refused 192 'more than 1000000 counts in one interval' 'print "1.0,5,,cycles" tail'
refused 128 'more than 200000 cgroups' 'print "1.0,5,,cycles,job" i tail'
refused 128 '32 MiB of their names' 'print "1.0,5,,cycles," long i tail'
refused 192 'more than 4000000 in one interval' \
    'print (i < 5000 ? "1.0,5,,event" i % 1000 ",job" i : i ".0,5,,event0,job1") tail'
expect_exit 1 'binary data' capped 16 /dev/zero

# 10 GiB in 10 MB of gzip.
head -c 10M /dev/zero | tr '\0' x | gzip >"$TMP/member.gz"
for _ in $(seq 1024); do echo "$TMP/member.gz"; done | xargs cat >"$TMP/bomb.gz"
expect_exit 1 'longer than 65536 bytes' capped 16 "$TMP/bomb.gz"

# accepted MIB INTERVALS CGROUPS EVENTS
accepted() {
    awk -v intervals="$2" -v cgroups="$3" -v events="$4" 'BEGIN {
        for (t = 1; t <= intervals; t++) for (c = 0; c < cgroups; c++) for (e = 0; e < events; e++)
            print t ".000000000,5,," (e ? "event" e : "cycles") ",a.slice/job" c ",1000,100.00,,"
    }' | capped "$1"
    "$PFBPF" report "$TMP/out.pfdb" --json --filter job0 >"$TMP/report.json"
    expect_json ".cgroups[0].counters.cycles == 5 * $2" "$TMP/report.json"
}

accepted 64 2 5000 30
accepted 16 3000 10 10
