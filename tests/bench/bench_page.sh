#!/bin/bash
# The size of `report --html` for a day of 500 containers, and its time against `report --json`.
#
# Each container is a small copy of a simulated service, with every counter of Sapphire Rapids, a
# daily cycle, 20% of noise on its load and 5% on each count. A scan saturates CXL four times. There
# is a snapshot every INTERVAL seconds (60). Finer ones take longer to make and to read, and are
# merged into the page's steps under the same cap on size. CONTAINERS changes their number.
source tests/e2e/lib.sh

CONTAINERS=${CONTAINERS:-500}
TARGET_BYTES=10000000
TIMEFORMAT=%U

"$TOOLS/page_host" day "$TMP/day.pfdb" "$CONTAINERS" "${INTERVAL:-60}"
json_s=$({ time "$PFBPF" report "$TMP/day.pfdb" --json >/dev/null; } 2>&1)
html_s=$({ time "$PFBPF" report "$TMP/day.pfdb" --html - >"$TMP/day.html"; } 2>&1)
bytes=$(stat -c %s "$TMP/day.html")

awk -v n="$CONTAINERS" -v bytes="$bytes" -v html="$html_s" -v json="$json_s" -v target="$TARGET_BYTES" 'BEGIN {
    printf "a day of %d containers: a page of %.1f MB (target for 500: under %d MB)\n", n, bytes / 1e6, target / 1e6
    printf "CPU time: %.1f s, %.2f times that of report --json\n", html, html / json
}'
[ "$CONTAINERS" -gt 500 ] || [ "$bytes" -lt "$TARGET_BYTES" ] || fail "the page is too large"
