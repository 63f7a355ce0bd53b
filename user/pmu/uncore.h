/* Counts a plan's uncore events, which belong to no task. It owns their descriptors. */
#ifndef PF_USER_PMU_UNCORE_H
#define PF_USER_PMU_UNCORE_H

#include "analysis/snapshot.h"
#include "user/pmu/plan.h"

struct pf_uncore;

/*
 * Starts counting. What the kernel refuses becomes a note in the schema, not an error, so this also
 * succeeds on a host with no uncore. The plan and the topology are not kept.
 */
int pf_uncore_new(const struct pf_plan *plan, const struct pf_topology *topology,
                  struct pf_schema *schema, struct pf_uncore **uncore, struct pf_error *error);
void pf_uncore_free(struct pf_uncore *uncore);

/* Adds rows for the time since the last call. The kernel rotates the groups in between. */
int pf_uncore_read(struct pf_uncore *uncore, struct pf_snapshot *snapshot, struct pf_error *error);

#endif
