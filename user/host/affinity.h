/* Which CPUs the calling thread runs on. */
#ifndef PF_USER_HOST_AFFINITY_H
#define PF_USER_HOST_AFFINITY_H

#include "user/host/sysfs.h"

int pf_affinity_get(struct pf_cpuset *cpus);
int pf_affinity_set(const struct pf_cpuset *cpus);
int pf_affinity_pin(int cpu);

#endif
