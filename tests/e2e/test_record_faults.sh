#!/bin/bash
# pfbpf record on the real kernel: kills, restarts, full disks, privacy and readers without root.
source tests/e2e/collector.sh
need_command setpriv
need_command unshare
unset SUDO_UID SUDO_GID
chmod 755 "$TMP"
cp "$PFBPF" "$TMP/pfbpf"
cd "$TMP"

as_nobody() {
    setpriv --reuid 65534 --regid 65534 --clear-groups ./pfbpf "$@"
}

# holds FILE FILTER: the filter is true of its report's window.
holds() {
    [ "$("$PFBPF" report "$1" --json 2>/dev/null | jq ".window | $2")" = true ]
}

# Others can read it while it is written, after a kill and after a clean end, but not write it.
start_recorder open --append --mode 0644
as_nobody report open.db >/dev/null
as_nobody query open.db cpus >/dev/null
for mode in --append --force; do
    expect_exit 1 'another pfbpf is writing' "$PFBPF" record -o open.db $mode --duration 1s
done
wait_for 60 holds open.db '.duration_s > 1.5'
killed=$EPOCHREALTIME
kill -KILL "$RECORDER"
wait "$RECORDER" || true
as_nobody report open.db --json >killed.json
lost=$(jq -n "$killed - $(date -d "$(jq -r .window.end killed.json)" +%s.%N)")
echo "a kill lost $lost s"
[ "$(jq -n "$lost <= 2")" = true ] || fail "a kill lost $lost s"

"$PFBPF" record -o open.db --append -I 100 --keep 500ms,1s:1h --duration 2s
as_nobody report open.db --json >again.json
expect_json ".window | .begin == $(jq .window.begin killed.json)
    and .duration_s > $(jq .window.duration_s killed.json) + 1.9 and .end_s > .duration_s" again.json
[ "$(echo open.db*)" = open.db ] || fail "a clean end left $(echo open.db*)"

# Private, whatever the umask, and free of secrets.
echo secret-token >token
(
    umask 0
    # shellcheck disable=SC2016
    PASSWORD=secret-variable "$PFBPF" record -o private.db -I 50 --tasks --sample -- \
        sh -c 'stat -c %a private.db* >modes; read -r t <token; sleep 0.3; : "$t"' secret-argument
)
[ "$(sort -u modes)" = 600 ] || fail "modes: $(cat modes)"
expect_exit 1 'private unless made with --mode' as_nobody report private.db
grep -qa sleep private.db || fail "the search below would find nothing"
expect_no_match 'secret-(variable|argument|token)' private.db
SUDO_UID=65534 SUDO_GID=65534 "$PFBPF" record -o theirs.db -- true
as_nobody report theirs.db >/dev/null
expect_exit 1 'belongs to another user' "$PFBPF" record -o theirs.db --append -- true

expect_exit 1 'exists; --force' "$PFBPF" record -o token -- touch ran
ln -s token link.db
expect_exit 1 'symbolic link' "$PFBPF" record -o link.db --force -- touch ran
[[ $(cat token) == secret-token && ! -e ran ]] || fail "a refused recording had effects"

# A small disk, in a mount namespace that only this test uses. Two logs alone cannot fill it.
mkdir disk
unshare -m true 2>/dev/null || skip "needs mount namespaces for the rest"
unshare -m sh -c 'mount -t tmpfs -o size=32m tmpfs disk && touch mounted && exec sleep 600' &
holder=$!
wait_for 60 test -e mounted
inside=(nsenter -t "$holder" -m --wdns="$TMP")
disk=/proc/$holder/root$TMP/disk

fill() {
    head -c 32M /dev/zero >>"$disk/ballast" 2>/dev/null || true
}

duration() {
    "${inside[@]}" "$PFBPF" report "disk/$1" --json 2>/dev/null | jq -e ".window | $2" >/dev/null
}

"${inside[@]}" "$PFBPF" record -o disk/once.db -I 20 2>once.log &
once=$!
"${inside[@]}" "$PFBPF" record -o disk/ever.db -I 20 --append 2>ever.log &
ever=$!
wait_for 60 duration once.db '.duration_s > 0'
wait_for 60 duration ever.db '.duration_s > 0'
fill
wait_for 60 grep -q 'no room to write' once.log
expect_exit 1 '' wait "$once"
fill
wait_for 60 grep -q 'snapshots are lost until then' ever.log
duration once.db '.duration_s > 0'
rm "$disk/ballast"
wait_for 60 grep -q 'writing to disk/ever.db again' ever.log
kill -TERM "$ever"
expect_exit 1 '' wait "$ever"
expect_match 'snapshots could not be written' ever.log
duration ever.db '.end_s > .duration_s + 0.01'

"${inside[@]}" mount -o remount,ro disk
expect_exit 1 'Read-only file system' "${inside[@]}" "$PFBPF" record -o disk/new.db -- true
duration ever.db '.duration_s > 0'
duration once.db '.duration_s > 0'
