#include "user/cmd/cold_caches.h"

#include "user/host/topology.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 64,
    OVERFILL = 4,            /* a cache that is not strictly LRU keeps lines through one pass */
    CORE_BYTES = 4 << 20,    /* no core has more L2 */
    UNKNOWN_BYTES = 64 << 20 /* for an LLC whose size sysfs does not give */
};

static void read_lines(const volatile char *buffer, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LINE_BYTES)
        (void)buffer[at];
}

static void sweep(const struct pf_topology *topology, const char *buffer, size_t bytes)
{
    cpu_set_t allowed[PF_MAX_CPUS / CPU_SETSIZE];
    struct pf_cpuset swept_llcs = {0};

    if (sched_getaffinity(0, sizeof(allowed), allowed) < 0)
        return;
    PF_FOR_EACH_CPU (cpu, &topology->online) {
        cpu_set_t one[PF_MAX_CPUS / CPU_SETSIZE] = {0};
        int llc = topology->cpus[cpu].llc < 0 ? 0 : topology->cpus[cpu].llc;

        CPU_SET_S((size_t)cpu, sizeof(one), one);
        if (!CPU_ISSET_S((size_t)cpu, sizeof(allowed), allowed) ||
            sched_setaffinity(0, sizeof(one), one) < 0)
            continue;
        read_lines(buffer, pf_cpuset_has(&swept_llcs, llc) ? (size_t)OVERFILL * CORE_BYTES : bytes);
        pf_cpuset_add(&swept_llcs, llc);
    }
    sched_setaffinity(0, sizeof(allowed), allowed);
}

int pf_cold_caches_flush(struct pf_error *error)
{
    struct pf_host host = {0};
    struct pf_topology *topology;
    int status = pf_topology_new("", &host, &topology, error);
    size_t bytes = OVERFILL * ((host.llc_bytes ? host.llc_bytes : UNKNOWN_BYTES) + CORE_BYTES);
    char *buffer;

    if (status < 0)
        return status;
    buffer = malloc(bytes);
    if (buffer) {
        memset(buffer, 1, bytes); /* untouched pages would all be the one page of zeros */
        sweep(topology, buffer, bytes);
    } else {
        status = pf_fail(error, ENOMEM, "--flush-caches needs %zu MiB of memory", bytes >> 20);
    }
    free(buffer);
    pf_topology_free(topology);
    return status;
}
