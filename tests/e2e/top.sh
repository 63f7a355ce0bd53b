# shellcheck shell=bash
# For tests that drive `top` on a real terminal: a shell in a tmux server of the test's own. They
# wait for what the screen shows, and never for a time.
source tests/e2e/lib.sh
need_command tmux

export LC_ALL=C.UTF-8
unset TMUX NO_COLOR LINES COLUMNS
SCREEN=$TMP/screen
PATIENCE_S=${PATIENCE_S:-60}

tm() {
    tmux -u -S "$TMP/tmux" -f /dev/null "$@"
}

tm start-server \; set -g exit-empty off \; set -g status off \; set -g default-terminal screen \; \
    set -s escape-time 0
at_exit "tm kill-server"

# open_terminal WIDTH HEIGHT: a fresh shell in $TMP, with pfbpf on its PATH.
open_terminal() {
    tm kill-session -t top 2>/dev/null || true
    tm new-session -d -s top -x "$1" -y "$2" -c "$TMP" \
        env "PATH=$BUILD:$PATH" 'PS1=$ ' HISTFILE= bash --norc --noprofile
    resize "$1" "$2"
    see '^\$$'
}

resize() {
    tm resize-window -t top -x "$1" -y "$2"
}

press() {
    tm send-keys -t top -- "$@"
}

# Types the text and Enter.
enter() {
    tm send-keys -t top -l -- "$1"
    press Enter
}

# shows PATTERN...: each matches a line, or with ! before it none, in one capture left in $SCREEN.
shows() {
    local pattern
    tm capture-pane -p -t top >"$SCREEN"
    for pattern; do
        if [[ $pattern == !* ]]; then
            ! grep -qE -e "${pattern#!}" "$SCREEN" || return 1
        else
            grep -qE -e "$pattern" "$SCREEN" || return 1
        fi
    done
}

# eventually COMMAND...: as wait_for, and it prints the screen on failure.
eventually() {
    local deadline=$((SECONDS + PATIENCE_S))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || fail "gave up on: $*"$'\n'"$(tm capture-pane -p -t top)"
        sleep 0.02
    done
}

see() {
    eventually shows "$@"
}

# line_is NUMBER PATTERN
line_is() {
    shows && [[ $(sed -n "$1p" "$SCREEN") =~ $2 ]]
}

# row_is NUMBER PATTERN: that row of the table, from 1.
row_is() {
    shows '^ +NAME' && [[ $(grep -m 1 -A "$1" -E '^ +NAME' "$SCREEN" | tail -n 1) =~ $2 ]]
}

# pane_is FORMAT VALUE: tmux's own account of the terminal.
pane_is() {
    [ "$(tm display-message -p -t top "$1")" = "$2" ]
}

# The simulated incident. Its scan starts at 12:00:20Z.
make_incident() {
    "$PFBPF" demo incident --duration 45s --start 2026-01-31T12:00:00Z -o "$TMP/incident.pfdb" \
        2>/dev/null
}
