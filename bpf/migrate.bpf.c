/*
 * Counts pages that move between nodes, by the memory cgroup that owns them. The loader attaches
 * one of the two programs. The migration tracepoint names neither the owner nor the nodes, and
 * demotion runs as kswapd, so it is the second choice.
 */
#include "vmlinux/migrate.h"
#include "bpf/migrate_abi.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
    MEMCG_DATA_FLAGS = 7,
    MAX_NODES_SHIFT = 10
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PF_MIGRATE_MAX_KEYS);
    __type(key, struct pf_migrate_key);
    __type(value, __u64);
} moves SEC(".maps");

__u32 epoch;
__u64 unplaced_pages; /* those for which the map had no room */

static void count(struct pf_migrate_key *key, __u64 pages)
{
    const __u64 zero = 0;
    __u64 *total;

    key->epoch = (__u16)epoch;
    total = bpf_map_lookup_elem(&moves, key);
    if (!total) {
        bpf_map_update_elem(&moves, key, &zero, BPF_NOEXIST);
        total = bpf_map_lookup_elem(&moves, key);
    }
    if (total)
        __sync_fetch_and_add(total, pages);
    else
        __sync_fetch_and_add(&unplaced_pages, pages);
}

static void *memory_state_in(struct cgroup_subsys_state **states)
{
    void *state = NULL;

    bpf_probe_read_kernel(&state, sizeof(state),
                          states + bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
    return state;
}

/* A mem_cgroup starts with its cgroup_subsys_state. 0 if `memcg` is something else. */
static __u64 id_of(void *memcg)
{
    struct cgroup *cgroup = BPF_CORE_READ((struct cgroup_subsys_state *)memcg, cgroup);

    return memcg && memory_state_in(cgroup->subsys) == memcg ? BPF_CORE_READ(cgroup, kn, id) : 0;
}

/* A folio points to its mem_cgroup or, in later kernels, to an obj_cgroup that does. */
static __u64 owner_of(struct folio *folio)
{
    void *owner = (void *)(BPF_CORE_READ(folio, memcg_data) & ~(unsigned long)MEMCG_DATA_FLAGS);
    __u64 id = id_of(owner);

    return id ? id : id_of(BPF_CORE_READ((struct obj_cgroup *)owner, memcg));
}

static __u64 flags_of(struct folio *folio)
{
    __u64 flags = 0;

    bpf_probe_read_kernel(&flags, sizeof(flags), folio);
    return flags;
}

/*
 * The node is in the top NODES_SHIFT bits of a folio's flags. BTF has no macros, but a zonelist has
 * room for every zone of 1 << NODES_SHIFT nodes, and one more.
 */
static __s16 node_of(struct folio *folio)
{
    __u64 zones = bpf_core_type_size(struct zonelist) / bpf_core_type_size(struct zoneref) - 1;
    __u64 nodes = zones / bpf_core_enum_value(enum zone_type, __MAX_NR_ZONES);

    return (__s16)(((flags_of(folio) >> (64 - MAX_NODES_SHIFT)) * nodes) >> MAX_NODES_SHIFT);
}

static __u64 pages_in(struct folio *folio)
{
    if (!(flags_of(folio) >> bpf_core_enum_value(enum pageflags, PG_head) & 1))
        return 1;
    if (bpf_core_field_exists(folio->_folio_order))
        return 1ULL << (BPF_CORE_READ(folio, _folio_order) & 63);
    return 1ULL << (BPF_CORE_READ(folio, _flags_1) & 63);
}

/* Every migration that succeeds ends here, while the old folio still has its owner. */
SEC("fentry/mem_cgroup_migrate")
int BPF_PROG(on_folio, struct folio *old, struct folio *new)
{
    struct pf_migrate_key key = {.from = node_of(old), .to = node_of(new)};

    if (key.from != key.to) {
        key.memory_cgroup = owner_of(old);
        count(&key, pages_in(old));
    }
    return 0;
}

/* The tracepoint's first argument is the pages moved, and its last the reason. */
static __u32 reason_of(struct bpf_raw_tracepoint_args *ctx)
{
    struct trace_event_raw_mm_migrate_pages *event = NULL;
    __u64 last = bpf_core_field_exists(event->large_folio_split) ? 7 : 6;
    __u64 reason = 0;

    /* A plain load of the eighth would be refused where there are seven. */
    bpf_probe_read_kernel(&reason, sizeof(reason), (__u64 *)ctx + last);
    return (__u32)reason;
}

SEC("raw_tp/mm_migrate_pages")
int on_batch(struct bpf_raw_tracepoint_args *ctx)
{
    struct pf_migrate_key key = {.from = PF_MIGRATE_ANY_NODE, .to = PF_MIGRATE_ANY_NODE};
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    __u32 reason = reason_of(ctx);

    if (reason == bpf_core_enum_value(enum migrate_reason, MR_DEMOTION))
        key.is_demotion = 1;
    else if (reason == bpf_core_enum_value(enum migrate_reason, MR_NUMA_MISPLACED) ||
             reason == bpf_core_enum_value(enum migrate_reason, MR_MEMPOLICY_MBIND) ||
             reason == bpf_core_enum_value(enum migrate_reason, MR_SYSCALL))
        key.memory_cgroup = id_of(memory_state_in(BPF_CORE_READ(task, cgroups)->subsys));
    else
        return 0;
    if (ctx->args[0])
        count(&key, ctx->args[0]);
    return 0;
}
