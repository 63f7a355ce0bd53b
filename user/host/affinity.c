#include "user/host/affinity.h"

#include <errno.h>
#include <sched.h>

/* A pf_cpuset has the kernel's layout, and room for more CPUs than a cpu_set_t. */

int pf_affinity_get(struct pf_cpuset *cpus)
{
    return sched_getaffinity(0, sizeof *cpus, (cpu_set_t *)cpus->words) ? -errno : 0;
}

int pf_affinity_set(const struct pf_cpuset *cpus)
{
    return sched_setaffinity(0, sizeof *cpus, (const cpu_set_t *)cpus->words) ? -errno : 0;
}

int pf_affinity_pin(int cpu)
{
    struct pf_cpuset only = {0};

    pf_cpuset_add(&only, cpu);
    return pf_affinity_set(&only);
}
