/*
 * Relief: how much shorter each pool's waits would have been without each suspect. It is found for
 * every snapshot and then added up, since a queue that is full half the time is not half full.
 */
#ifndef PF_ANALYSIS_RELIEF_H
#define PF_ANALYSIS_RELIEF_H

#include "analysis/scene.h"

enum {
    PF_MAX_SUSPECTS = 16, /* in one snapshot */
    PF_MAX_RELIEFS = 48,
    PF_RELIEF_SPELLS = 128
};

struct pf_relief_item {
    uint64_t suspect; /* its entity's hash */
    int pool;
    float wait_ns; /* of either sign: without it, others may load another pool more */
};

/* Of one spell of time. Waits are latencies summed over the demand reads. */
struct pf_relief {
    int64_t begin_ns;
    int64_t end_ns;
    float waits_ns[PF_MAX_POOLS];
    struct pf_relief_item items[PF_MAX_RELIEFS];
    size_t count;
};

/* The spells so far. Old ones are merged, so its size is fixed. All zeros is an empty log. */
struct pf_relief_log {
    struct pf_relief spells[PF_RELIEF_SPELLS];
    size_t count;
};

void pf_relief_start(struct pf_relief *relief, const struct pf_scene *scene);
void pf_relief_add(struct pf_relief *relief, const struct pf_scene *scene,
                   const struct pf_entity *suspect, const double latencies_ns[PF_MAX_POOLS]);

/* The scene's latencies less a suspect's relief. False if it has none. */
bool pf_relief_latencies(const struct pf_relief *relief, const struct pf_scene *scene,
                         const struct pf_entity *suspect, double latencies_ns[PF_MAX_POOLS]);

/* Makes it count for next to nothing beside other intervals. */
void pf_relief_discount(struct pf_relief *relief);

void pf_relief_log_add(struct pf_relief_log *log, const struct pf_relief *relief);

/* The sum over a window. False if the log does not reach from its start to its end. */
bool pf_relief_log_sum(const struct pf_relief_log *log, int64_t begin_ns, int64_t end_ns,
                       struct pf_relief *sum);

#endif
