# shellcheck shell=bash
# Checks on the evidence that a guest left. Each prints one line about $SUBJECT and keeps the result.

result() {
    printf '%-4s %s: %s\n' "$1" "$SUBJECT" "$2" | tee -a "$RESULTS"
}

skip() {
    result skip "$*"
}

# check CLAIM COMMAND...: the claim holds if the command succeeds. Its output explains a failure.
check() {
    local claim=$1 output
    shift
    if output=$("$@" 2>&1); then
        result ok "$claim"
    else
        result FAIL "$claim"
        head -n 20 <<<"$output" | cut -c -300 | sed 's/^/       /'
    fi
}

# query FILTER: runs jq with judge.jq's functions, and each NAME.json of the evidence as $NAME.
query() {
    local file bindings=
    local -a files=()
    for file in *.json; do
        [[ -s $file ]] || continue
        files+=(--slurpfile "${file%.json}" "$file")
        bindings+="\$${file%.json}[0] as \$${file%.json} | "
    done
    jq -nrc -L "$LAB/host" "${files[@]}" "include \"judge\"; $bindings $1"
}

is_equal() {
    local got want
    got=$(query "$1") && want=$(query "$2") || return
    echo "$1 is $got, not $want"
    [[ -n $got && $got == "$want" ]]
}

# expect CLAIM GOT [WANT]: two jq filters give the same value, by default true.
expect() {
    check "$1" is_equal "$2" "${3:-true}"
}

# expect_near CLAIM PERCENT FILTER: each of the filter's {what, got, want} is that close.
expect_near() {
    local rows worst
    if ! rows=$(query "[$3 | with_error] | sort_by(-.percent)[]" 2>&1) || [[ -z $rows ]]; then
        result FAIL "$1: nothing to compare. $rows"
        return
    fi
    worst=$(jq -rs '"worst of \(length): \(.[0].percent * 1000 | round / 1000)%"' <<<"$rows")
    check "$1 within $2% ($worst)" jq -ces "map(select(.percent > $2)) | .[], length == 0" <<<"$rows"
}

# expect_text CLAIM FILE REGEX
expect_text() {
    check "$1" has_text "$2" "$3"
}

has_text() {
    grep -qE -e "$2" "$1" || ! tail -n 20 "$1"
}

lacks_text() {
    [[ -s $1 ]] && ! grep -E -e "$2" "$1"
}

# report NAME [OPTION...]: makes NAME.json of the guest's recording NAME.db.
report() {
    local name=$1
    shift
    "$PFBPF" report "$name.db" --json "$@" >"$name.json"
}

# read_perf NAME...: makes NAME.json of the output of `perf stat -j` in NAME.lines.
read_perf() {
    local name
    for name; do
        jq -Rn '[inputs | fromjson?]' "$name.lines" >"$name.json"
    done
}

# Leaves in events.json the mock's table for this guest: each event with its unit and signal.
describe_events() {
    event_table "$CPU" | jq -Rn '[inputs | [splits(" +")]
        | {unit: .[0], event: .[1], config: .[2], config1: .[3], signal: .[4]}]' >events.json
}

event_table() {
    [[ $1 == zen5 ]] || grep -v '^#' "$LAB/events/intel.txt"
    grep -v '^#' "$LAB/events/$1.txt"
}

judge_scenario() {
    local evidence=$FOLDER/$1 status
    if [[ ! -e $evidence/finished ]]; then
        check "runs to its end (see $FOLDER)" guest_log "$evidence"
        return
    fi
    # An `if` or `||` around the subshell would switch off its -e.
    set +e
    (
        set -e
        cd "$evidence"
        [[ $CPU == none ]] || describe_events
        # shellcheck source=/dev/null
        . "$LAB/scenarios/$1.sh"
        judge
    )
    status=$?
    set -e
    ((status == 0)) || result FAIL "its evidence cannot be read (see $evidence)"
    [[ ! -s $evidence/splats ]] || result FAIL "the kernel complained: $(head -n 1 "$evidence/splats")"
}

guest_log() {
    if [[ -e $1/log ]]; then tail -n 12 "$1/log"; else tail -n 12 "$FOLDER/console"; fi
    return 1
}

# A CPU's own files come first. Where it publishes no CXL event, a neighbouring generation does.
vendor_files() {
    case $1 in
    spr) printf '%s\n' "$VENDOR_EVENTS"/intel/{SPR,GNR}/events/*.json ;;
    gnr) printf '%s\n' "$VENDOR_EVENTS"/intel/{GNR,EMR}/events/*.json ;;
    zen5) printf '%s\n' "$VENDOR_EVENTS"/amd/amdzen5/*.json ;;
    esac
}

judge_encodings() {
    local table names
    local -a files
    if [[ ! -d $VENDOR_EVENTS ]]; then
        skip "$1: needs the vendors' event files in ../shared"
        return
    fi
    # A CXL device's encodings come from the kernel's driver, and are in no vendor's file.
    table=$(event_table "$1" | grep -v '^cxl_pmu')
    names=$(awk '{ print $2 }' <<<"$table" | xargs)
    mapfile -t files < <(vendor_files "$1")
    check "the mock's $(wc -w <<<"$names") encodings for $1 are the vendor's" diff \
        <(awk '{ print $2, $3, $4 }' <<<"$table") \
        <(jq -rn --arg names "$names" -f "$LAB/host/encode.jq" "${files[@]}")
}

print_summary() {
    awk '{ count[$1]++ }
         $1 == "FAIL" { failures = failures $0 "\n" }
         END {
             printf "\n%s", failures
             if (count["skip"]) printf "%d skipped\n", count["skip"]
             printf "%d passed, %d failed\n", count["ok"], count["FAIL"]
             exit count["FAIL"] > 0
         }' "$RESULTS"
}
