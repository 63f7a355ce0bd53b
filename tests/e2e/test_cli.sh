# shellcheck shell=bash
# Help, suggestions, config files and completion, and that the docs keep up.
source tests/e2e/lib.sh

mapfile -t commands < <("$PFBPF" --help | awk '/^  [a-z]/ { print $1 }')
[ "${#commands[@]}" = "$(grep -c ^PF_COMMAND user/cmd/commands.def)" ]
for command in "${commands[@]}"; do
    "$PFBPF" help "$command" >"$TMP/help"
    expect_match "^  (sudo )?.*pfbpf $command" "$TMP/help"
    expect_no_match '.{81}' "$TMP/help"
    expect_exit 2 'unrecognized option' "$PFBPF" "$command" --no-such-option
    cat "$TMP/help" >>"$TMP/all-help"
done
expect_exit 2 "did you mean 'report'" "$PFBPF" reprot
expect_exit 2 Usage "$PFBPF"

printf '[demo]\nduration = 3s\n[export]\nformat = csv\n' >"$TMP/conf"
"$PFBPF" demo --config "$TMP/conf" -o "$TMP/demo.pfdb"
"$PFBPF" export --config "$TMP/conf" "$TMP/demo.pfdb" >"$TMP/out"
expect_match '^time,' "$TMP/out"
"$PFBPF" export --format json --config "$TMP/conf" "$TMP/demo.pfdb" >"$TMP/out"
expect_json '.steps | length == 3' "$TMP/out"
expect_exit 2 'cannot open' "$PFBPF" export --config "$TMP/none" "$TMP/demo.pfdb"

completes() {
    bash -c 'source user/dist/pfbpf.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pfbpf
        echo "${COMPREPLY[*]}"' - "$PFBPF" "${@:2}" >"$TMP/words"
    expect_match "^$1\$" "$TMP/words"
}
completes 'record report' re
completes --listen record --li
completes pod report --by = p
completes incident demo inc

"$TOOLS/metric_reference" | diff docs/metrics.md - || fail "run: make docs/metrics.md"
for page in README.md docs/*.md; do
    while read -r target; do
        [ -e "$(dirname "$page")/$target" ] || fail "$page links to $target, which is not there"
    done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page" || true)
    while read -r option; do
        grep -qE -e "$option\b" "$TMP/all-help" || fail "$page has $option, which no command takes"
    done < <(grep -oP "pfbpf ($(IFS='|' && echo "${commands[*]}"))\b.*?(?= -- |[\`|#>]|$)" "$page" |
        grep -oE -e '--[a-z][a-z-]+' | sort -u || true)
done

need_command zsh
need_command tmux
terminal() {
    tmux -S "$TMP/tmux" -f /dev/null "$@"
}
shows() {
    terminal capture-pane -p | grep -qF -e "$1"
}
cp user/dist/pfbpf.zsh "$TMP/_pfbpf"
echo "fpath=($TMP \$fpath); autoload compinit; compinit -u -D; PS1='ready '; path=($BUILD \$path)" >"$TMP/.zshrc"
terminal new-session -d "ZDOTDIR=$TMP zsh -d"
at_exit terminal kill-server
wait_for 60 shows ready
terminal send-keys 'pfbpf expo' Tab '--form' Tab 'infl' Tab
wait_for 60 shows 'pfbpf export --format influx'
