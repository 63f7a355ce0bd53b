/*
 * The counters' self-test: a known number of accesses to one tier must move that tier's events and
 * no others. Counts are gathered node by node, and judged at the end.
 */
#ifndef PF_USER_PMU_SELFTEST_H
#define PF_USER_PMU_SELFTEST_H

#include "user/host/calibration_memory.h"
#include "user/pmu/uncore.h"

struct pf_selftest {
    const struct pf_plan *plan;
    struct pf_schema *schema;
    struct pf_uncore *uncore;
    double sums[PF_SIGNAL_COUNT][PF_TIER_COUNT]; /* of counts per access */
    uint32_t runs[PF_SIGNAL_COUNT][PF_TIER_COUNT];
    int refusal; /* the errno of the last group that would not open, or 0 */
};

/* Counts passes over an arena of that tier. The thread must be bound to `cpu`. */
int pf_selftest_observe(struct pf_selftest *selftest, struct pf_arena *arena, uint32_t accesses,
                        enum pf_tier tier, int cpu, struct pf_error *error);

/* Adds a result for each of the schema's signals that can be tested. */
int pf_selftest_conclude(const struct pf_selftest *selftest, struct pf_calibration *calibration);

#endif
