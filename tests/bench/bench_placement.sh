#!/bin/bash
# What it costs to read where the pages of 500 and of 5,000 cgroups are, once a second.
#
# The cgroups are real, empty ones with the memory controller. "every second" reads them all for
# each snapshot; the other column has the default budget of 0.1% of one CPU. A figure is the mean
# CPU time of a snapshot as a share of its second, after the credit saved at the start is spent. It
# includes putting the results in rows, which the budget does not limit. "sweep" is the time in which
# the budget pays for reading every cgroup once.
source tests/e2e/collector.sh

tree=$CG
if grep -qw memory "$CG/cgroup.controllers"; then
    echo +memory >"$CG/cgroup.subtree_control"
else
    legacy=$(findmnt -nt cgroup -O memory -o TARGET) || skip "needs the memory controller"
    tree=$legacy$CG_PATH
    mkdir "$tree"
    at_exit "find $tree -depth -type d -delete"
fi

# share BUDGET WARM_UP SNAPSHOTS: in percent of one CPU.
share() {
    "$BUILD/tests/bench/placement" "$tree" "$1" $(($2 + $3)) | jq -s ".[$2:] | add / length / 10"
}

echo "cgroups  every second  budgeted    sweep"
for cgroups in ${SIZES:-500 5000}; do
    seq -f "$tree/%g" "$cgroups" | xargs mkdir -p
    full=$(share 0 1 5)
    printf '%7d %12.2f%% %8.2f%% %6.0f s\n' "$cgroups" "$full" "$(share 0.001 100 200)" \
        "$(jq -n "$full / 0.1")"
done
