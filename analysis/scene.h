/*
 * A scene is the state of the memory system during one snapshot: what every figure of a row is read
 * against. It is plain data that borrows the snapshot, and takes one pass over the rows to make.
 */
#ifndef PF_ANALYSIS_SCENE_H
#define PF_ANALYSIS_SCENE_H

#include "analysis/figure.h"
#include "analysis/snapshot.h"

/* A tier over the whole host. Latencies run from load to use. */
struct pf_tier_state {
    bool present;         /* the host has it, or something used it */
    struct pf_speed idle; /* unloaded latency and peak bandwidth, and where each came from */
    struct pf_figure latency_ns;
    struct pf_figure read_bytes_per_s;
    struct pf_figure write_bytes_per_s;
    struct pf_figure utilization;  /* reads and writes over the peak */
    struct pf_figure queue_length; /* reads in flight */

    /* Two views of the same reads; the first is the sum of the cgroups' rows. */
    struct pf_figure core_read_bytes_per_s;
    struct pf_figure uncore_read_bytes_per_s;
};

struct pf_scene {
    const struct pf_snapshot *snapshot;
    struct pf_tier_state tiers[PF_TIER_COUNT];
    enum pf_tier far_tier; /* the slowest that is present; UNKNOWN if there is only local DRAM */
};

/* With no history. The scene in pf_findings also knows the lowest latencies seen so far. */
void pf_scene_init(struct pf_scene *scene, const struct pf_snapshot *snapshot);

#endif
