/* What migrate.bpf.c shares with its loader. */
#ifndef PF_BPF_MIGRATE_ABI_H
#define PF_BPF_MIGRATE_ABI_H

#include <linux/types.h>

enum {
    PF_MIGRATE_MAX_KEYS = 4096,
    PF_MIGRATE_ANY_NODE = -1
};

/* The value is a number of base pages. */
struct pf_migrate_key {
    __u64 memory_cgroup; /* its id; 0 if the owner is unknown */
    __s16 from;          /* nodes; the tracepoint knows neither */
    __s16 to;
    __u16 is_demotion; /* set only by the tracepoint */
    __u16 epoch;       /* the loader takes only keys that are no longer being added to */
};

#endif
