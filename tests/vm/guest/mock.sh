# shellcheck shell=dash
# Drives the mock PMU. A profile is a few traits of a workload, from which a simple model of a
# 2 GHz core works out every event's rate, so that the counts agree with each other.

mock() {
    echo "$*" >/proc/mockpmu
}

event_table() {
    [ "$CPU" = zen5 ] || grep -v '^#' /lab/events/intel.txt
    grep -v '^#' "/lab/events/$CPU.txt"
}

# Only the clocks and the tasks without a profile are left.
mock_reset() {
    mock reset
    event_table | awk '{ print "event", $2, $1, $3, $4 }
                       $6 == "clock" { print "rate", $2, "clock", 2000000 }' >/tmp/commands
    cat /tmp/commands >/proc/mockpmu
    profile other
}

# Sets CLASS_miss, CLASS_local, CLASS_remote and CLASS_cxl, in lines a ms.
spread_misses() {
    : $(($1_miss = $2, $1_cxl = $2 * cxl_percent / 100, $1_remote = $2 * remote_percent / 100))
    : $(($1_local = $1_miss - $1_cxl - $1_remote))
}

# The terms that the rates in events/ use, each for a ms of CPU time. Latencies are in cycles.
# shellcheck disable=SC2034,SC2154
derive_terms() {
    clock=0 cycles=2000000 l2_cycles=16 llc_cycles=60
    dram_cycles=$((dram_ns * 2)) remote_cycles=$((remote_ns * 2)) cxl_cycles=$((cxl_ns * 2))
    miss_cycles=$(((cxl_percent * cxl_cycles + remote_percent * remote_cycles +
        (100 - cxl_percent - remote_percent) * dram_cycles) / 100))

    # A thousand instructions take 400 cycles of their own, 100 in the caches, and their misses.
    thousands=$((cycles / (500 + rfo + demand * miss_cycles / parallel) / slower))
    instructions=$((thousands * 1000))
    llc_miss_stall=$((thousands * demand * miss_cycles / parallel))
    l2_miss_stall=$((llc_miss_stall + thousands * 50))
    l1_miss_stall=$((l2_miss_stall + thousands * 30))
    load_stall=$((l1_miss_stall + thousands * 20))
    store_stall=$((thousands * rfo))

    spread_misses demand $((thousands * demand))
    spread_misses rfo $((thousands * rfo))
    spread_misses pf1 $((thousands * prefetch / 4))
    spread_misses pf2 $((thousands * prefetch * 3 / 4))
    prefetch_miss=$((pf1_miss + pf2_miss))
    spread_misses reads $((demand_miss + rfo_miss + prefetch_miss))

    loads=$((thousands * 300)) stores=$((thousands * 110)) fill_buffer_hit=$((thousands * 7))
    demand_l2=$((thousands * 11)) demand_llc=$((thousands * 3 / 2))
    rfo_l2=$((thousands * 5)) rfo_llc=$((thousands * 2 / 3))
    pf1_l2=$((thousands * 4 + pf2_miss)) software_l2=$((thousands / 3))
    demand_l1_miss=$((demand_l2 + demand_llc + demand_miss))
    demand_occupancy=$((demand_llc * llc_cycles + demand_miss * miss_cycles))
    l1_fills=$((demand_l1_miss + rfo_l2 + rfo_llc + rfo_miss + pf1_l2 + pf1_miss))
}

# profile NAME [TRAIT=VALUE...]
#   demand, rfo, prefetch        LLC misses in a thousand instructions
#   parallel                     demand misses in flight at a time
#   cxl_percent, remote_percent  where the misses go; the rest go to local DRAM
#   dram_ns, remote_ns, cxl_ns   how long they take
#   slower                       divides every rate but the clock's
profile() (
    set +x
    name=$1
    shift
    demand=1 rfo=0 prefetch=0 parallel=2 slower=1 cxl_percent=0 remote_percent=0
    dram_ns=90 remote_ns=160 cxl_ns=250
    eval "$*"
    derive_terms
    event_table | awk -v name="$name" '$6 != "clock" {
        printf "echo rate %s %s $((", $2, name; $1 = $2 = $3 = $4 = $5 = ""; print $0 "))" }' >/tmp/rates
    # shellcheck source=/dev/null
    . /tmp/rates >/proc/mockpmu
)

# behave TENANT [PROFILE]: from now on the tenant's task runs under that profile, or its namesake.
behave() {
    mock task "$(pid_of "$1")" "${2:-$1}"
}

save_ledger() {
    cat /proc/mockpmu >"${1:-ledger}.json"
}
