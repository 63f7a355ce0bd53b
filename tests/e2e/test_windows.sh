# shellcheck shell=bash
# Times as reports print them choose a window, and `diff` follows a container that was redeployed.
source tests/e2e/lib.sh

"$PFBPF" demo incident -o "$TMP/a.pfdb" --duration 40s --start 2026-01-31T23:59:40Z 2>/dev/null
window_is() {
    "$PFBPF" report "$TMP/a.pfdb" --json "${@:2}" >"$TMP/report.json"
    expect_json "[.window | .begin_s, .end_s] == $1" "$TMP/report.json"
}
window_is '[10, 25]' --begin 23:59:50Z --end 00:00:05Z
window_is '[0, 40]' --begin 23:50Z --end 00:30Z
TZ=EST5 window_is '[20, 40]' --begin 19:00
window_is '[20, 40]' --begin 13:00+13:00
expect_exit 2 'is not a time' "$PFBPF" report "$TMP/a.pfdb" --begin 25:00

# web is paired. Nothing says which of the two old db is the new one.
"$TOOLS/named_cgroups" "$TMP/old.pfdb" one::web two::db three::db four::gone
"$TOOLS/named_cgroups" "$TMP/new.pfdb" five::db six::web
"$PFBPF" diff "$TMP/old.pfdb" "$TMP/new.pfdb" --json >"$TMP/diff.json"
expect_json '[.cgroups[].path] | sort == ["/five", "/four", "/six", "/three", "/two"]' "$TMP/diff.json"
