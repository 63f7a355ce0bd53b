#!/usr/bin/env bash
# `top` on terminals as they come: resized, stopped, without colour or UTF-8, and with hostile
# names. However it ends, the terminal is as it was.
source tests/e2e/top.sh
make_incident

TOP='pfbpf top incident.pfdb --begin +35s'
# With no line editor the shell leaves the terminal's settings alone, so it hides no fault.
PLAIN_SHELL='PS1=plain: exec bash --norc --noprofile --noediting'

expect_restored() {
    eventually pane_is '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}' '0 1 0'
    eventually test -s "$TMP/stty.after"
    cmp "$TMP/stty.before" "$TMP/stty.after"
}

# The script reads the settings itself, since a shell mends them after a job dies of a signal.
cat >"$TMP/watched" <<END
ulimit -c 0
trap : INT QUIT
stty -g >stty.before
sh -c 'echo \$\$ >pid; exec $TOP'
echo "status \$?"
stty -g >stty.new && mv stty.new stty.after
END

start_watched() {
    rm -f "$TMP/stty.after"
    open_terminal 80 24
    enter 'sh watched'
    see '\[Pods\]'
    pane_is '#{alternate_on} #{cursor_flag}' '1 0'
}

for key in q C-c "C-\\"; do
    start_watched
    press "$key"
    see '^status 0$' '^\$ sh watched$' '!Pods'
    expect_restored
done
for ending in 'TERM 0' 'HUP 0' 'SEGV 139' 'ABRT 134'; do
    start_watched
    kill "-${ending% *}" "$(cat "$TMP/pid")"
    see "^status ${ending#* }$" '!Pods'
    expect_restored
done

has_ended() {
    [ ! -e "/proc/$1" ] || grep -q '^State:.Z' "/proc/$1/status"
}

# When its terminal goes, it goes too.
start_watched
tm kill-session -t top
wait_for 60 has_ended "$(cat "$TMP/pid")"

# Ctrl-Z gives the screen back, and fg takes it again at whatever size it then has.
open_terminal 80 24
enter "$PLAIN_SHELL"
see '^plain:'
enter "$TOP"
see '\[Pods\]'
press 4
see '\[Stalls\]'
press C-z
see 'Stopped' '!Stalls'
pane_is '#{alternate_on} #{cursor_flag}' '0 1'
resize 200 50
enter fg
see '\[Stalls\]' 'in plain words'
press 1
see '\[Pods\]'

for size in '80 24' '40 12' '10 3' '2 2' '120 30'; do
    resize "${size% *}" "${size#* }"
    eventually line_is 1 '^pf'
    [ "${size#* }" -lt 12 ] || eventually line_is "${size#* }" '^\? help'
done
see '^>\+ shop/checkout .* victim$' '!in plain words'

# Ctrl-L wipes what another program wrote.
printf '\033[5;1Hscribble' >"$(tm display-message -p -t top '#{pane_tty}')"
see scribble
press C-l
see '!scribble' '^DRAM '
press q

has_colour() {
    tm capture-pane -e -p -t top | grep -qE $'\033\\[([0-9]+;)*[349][0-7]m'
}

# Without colour every view says the same.
visit_views() {
    local number=0 view
    for view in Pods Tasks Paths Stalls Queues Blame Timeline Health; do
        press $((++number))
        see "\\[$view\\]" '^(Down more  )?\? help'
        "$1" "$number"
    done
}

# A capture may catch a screen half drawn, but not once a later key has had its answer.
keep_view() {
    press j
    see '^Jump forward'
    has_colour || fail "no colour"
    head -n 23 "$SCREEN" >"$TMP/view.$1"
    press Escape
    see '!^Jump forward'
}

same_as_kept() {
    shows && head -n 23 "$SCREEN" | cmp -s - "$TMP/view.$1"
}

expect_same_without_colour() {
    eventually same_as_kept "$1"
    ! has_colour || fail "colour in spite of NO_COLOR"
}

expect_ascii() {
    expect_no_match '[^ -~]|M-|\\x' "$SCREEN"
}

open_terminal 80 24
enter "$TOP"
see '\[Pods\]'
visit_views keep_view
open_terminal 80 24
enter "NO_COLOR=1 $TOP"
see '\[Pods\]'
visit_views expect_same_without_colour

open_terminal 80 24
enter "LC_ALL=C $TOP"
see '\[Pods\]' 'vROLE'
visit_views expect_ascii
press 4
see '^now +[0-9a-z=]*#+\.+ '

open_terminal 80 24
enter "TERM=vt100 $TOP"
see '^>\+ shop/checkout .* victim$'
press q
for name in dumb no-such-terminal; do
    open_terminal 80 24
    enter "TERM=$name $TOP; echo \"status \$?\""
    see "cannot draw on a terminal of type '$name'" '^status 1$'
done

# Names that would clear the screen, set the title, reverse the text or push columns aside.
"$TOOLS/top_crowd" "$TMP/names.pfdb" 12 24 20 $'\033[2J\033[H' '日本語のとても長いサービス名です' \
    $'\033]2;owned\a' $'a\r\nb\tc' $'\xff\xfe\x9b6n' $'e\xcc\x81\xe2\x80\xaetxt' '😀%s%n' \
    "$(printf 'long%.0s' {1..60})"

# The role ends in the same column in the heading and in each row.
roles_line_up() {
    shows '\[Pods\]' 'victim$' &&
        [ "$(grep -E 'ROLE$|^[ >]+[-+] .*(victim|culprit| -)$' "$SCREEN" |
            while IFS= read -r line; do wc -L <<<"$line"; done | sort -u | wc -l)" = 1 ]
}

expect_undisturbed() {
    eventually line_is 1 '^pfbpf \(simulated\) \\x1b'
    eventually line_is "$height" '\? help'
    pane_is '#{pane_title}' "$title"
}

for setting in '80 24 C.UTF-8' '200 50 C.UTF-8' '80 24 C'; do
    read -r width height locale <<<"$setting"
    open_terminal "$width" "$height"
    title=$(tm display-message -p -t top '#{pane_title}')
    enter "LC_ALL=$locale pfbpf top names.pfdb --begin +18s --depth container"
    see '^! .*team/' 'cause: '
    eventually roles_line_up
    [ "$locale" = C ] || see '名です'
    visit_views expect_undisturbed
    for key in e c z; do
        press 1 "$key"
        see 'Esc back'
        eventually line_is 1 '^pfbpf '
        press "$key"
        see '!Esc back'
    done
    press 2 End Enter
    see '100% of time'
    expect_undisturbed
done
