/* What each profile counts, in signals, so that it holds for every CPU. */
#ifndef PF_USER_PMU_PROFILE_H
#define PF_USER_PMU_PROFILE_H

#include "user/pmu/plan.h"

enum {
    PF_BUNDLE_MAX_SIGNALS = 4
};

/*
 * Signals that are divided by or taken from each other, and so should share a group. A model gives
 * those that it has. A list ends at the first PF_SIG_CPU_NS, which is 0.
 */
struct pf_bundle {
    enum pf_profile profile; /* the smallest that has it */
    enum pf_signal signals[PF_BUNDLE_MAX_SIGNALS];
    enum pf_signal unless; /* if not 0, the bundle stands in for this on CPUs that lack it */
};

/* The most wanted first. A signal that is listed twice belongs to the first bundle that applies. */
extern const struct pf_bundle pf_bundles[];
extern const size_t pf_bundle_count;

/* A model keeps as many of these counting as it has room for. */
extern const enum pf_signal pf_anchor_signals[];

#endif
