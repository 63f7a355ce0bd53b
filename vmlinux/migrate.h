/* The kernel's types that migrate.bpf.c reads. CO-RE finds the real offsets and values. */
#ifndef PF_VMLINUX_MIGRATE_H
#define PF_VMLINUX_MIGRATE_H

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
};

struct cgroup {
    struct kernfs_node *kn;
    struct cgroup_subsys_state *subsys[1];
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
};

struct task_struct {
    struct css_set *cgroups;
};

struct obj_cgroup {
    struct mem_cgroup *memcg;
};

struct folio {
    unsigned long memcg_data;
    unsigned long _flags_1;
    unsigned char _folio_order; /* up to Linux 6.5; then the low byte of _flags_1 */
};

struct zoneref {
    int zone_idx;
};

struct zonelist {
    struct zoneref _zonerefs[1];
};

struct trace_event_raw_mm_migrate_pages {
    unsigned long large_folio_split;
};

#pragma clang attribute pop

enum cgroup_subsys_id {
    memory_cgrp_id
};

enum pageflags {
    PG_head
};

enum zone_type {
    __MAX_NR_ZONES
};

enum migrate_reason {
    MR_SYSCALL,
    MR_MEMPOLICY_MBIND,
    MR_NUMA_MISPLACED,
    MR_DEMOTION
};

#endif
