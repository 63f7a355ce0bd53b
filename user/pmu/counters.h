/* A group of perf events that this process opens and reads for itself, with no BPF. */
#ifndef PF_USER_PMU_COUNTERS_H
#define PF_USER_PMU_COUNTERS_H

#include "user/pmu/plan.h"

/* As the kernel writes it for PERF_FORMAT_GROUP with both times. */
struct pf_reading {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t values[PF_GROUP_MAX_EVENTS];
};

struct pf_counters {
    int fds[PF_GROUP_MAX_EVENTS];
    size_t count;
    struct pf_reading last;
};

/* Starts counting a CPU, or the calling thread if `cpu` is -1. All the events open, or none. */
int pf_counters_open(struct pf_counters *counters, const struct pf_event_group *group, int cpu);
void pf_counters_close(struct pf_counters *counters);

/* What was counted since the last call. False if the group did not run, or went backwards. */
bool pf_counters_read(struct pf_counters *counters, struct pf_reading *delta);

/* The pure part of that. */
bool pf_reading_subtract(const struct pf_reading *now, const struct pf_reading *before,
                         struct pf_reading *delta);

/* What an errno from perf_event_open means for the user. */
const char *pf_counters_explain(int code);

#endif
