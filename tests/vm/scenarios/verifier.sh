# shellcheck shell=dash disable=SC2016
# Options switch parts of the BPF programs on, and an older verifier walks many more paths through
# them than a new one. It gives up at a million steps.

# steps NAME PFBPF_ARGUMENT...
steps() {
    local name=$1
    shift
    start_watcher pfbpf "$@" --
    awk '$1 == "verified_insns:" { print $2 }' /proc/"$WATCHER"/fdinfo/* | as_json >"$name.json"
    stop_watcher
}

as_json() {
    echo "[$(paste -sd,)]"
}

act() {
    tenant followed 1 -w
    steps plain record -o plain.db
    steps everything stat --tasks --sample -p "$(pid_of followed)"
}

judge() {
    expect "the programs load within a quarter of the verifier's limit ($(query '$plain + $everything | max') steps)" \
        '$plain + $everything | length > 0 and max < 250000'
}
