/*
 * What the collector's BPF programs and their loader share.
 *
 * A CPU's time is cut into segments, each with one owner: a cgroup, or a task in a cgroup. A closed
 * segment is added to the owner's entry in that CPU's small cache. An entry that is evicted or
 * flushed is added to the owner's row, which all CPUs share and the loader drains.
 */
#ifndef PF_BPF_ABI_H
#define PF_BPF_ABI_H

#include <linux/types.h>

enum {
    PF_ABI_READS = 32, /* events read on one CPU at a time */
    PF_ABI_WAY_BITS = 6,
    PF_ABI_WAYS = 1 << PF_ABI_WAY_BITS,
    PF_ABI_MARKS = 32768,
    PF_ABI_PAIRS = 64,
    PF_ABI_RING_BYTES = 512 * 1024,
    PF_ABI_PATH_BYTES = 4096,
    PF_ABI_NAME_BYTES = 256,
    PF_ABI_PATH_DEPTH = 64,
    PF_ABI_BUDGET_SHIFT = 20, /* the budget is a fraction of 1 << this */

    PF_ABI_SLOT_NONE = 0,
    PF_ABI_SLOT_OTHER = 1,
    PF_ABI_SLOT_FIRST = 2,
    PF_ABI_SLOT_BITS = 17,
    PF_ABI_SLOT_MASK = (1 << PF_ABI_SLOT_BITS) - 1,

    /* A pair is two slots and then their time together, in units of 1 << PF_ABI_PAIR_SHIFT ns. */
    PF_ABI_PAIR_KEY_BITS = 2 * PF_ABI_SLOT_BITS,
    PF_ABI_PAIR_SHIFT = 8
};

/* A cgroup's key is its id. Ids repeat between hierarchies, so those of v1 carry a flag. */
#define PF_ABI_KEY_LEGACY (1ULL << 63)
#define PF_ABI_KEY_FOLLOWED (~0ULL)

enum pf_abi_controller {
    PF_ABI_NO_CONTROLLER,
    PF_ABI_CPUACCT,
    PF_ABI_CPU,
    PF_ABI_MEMORY,
    PF_ABI_PIDS
};

/* With both a v1 controller and v2, a task belongs to the deeper of its two cgroups. */
struct pf_hierarchy_choice {
    __u32 controller;
    __u32 has_unified;
};

struct pf_abi_config {
    struct pf_hierarchy_choice hierarchy;
    __u32 budget; /* 0 for no limit */
    __u32 cells;  /* in a row */
    __u32 places; /* likewise */
    __u32 limits[2];
    __u8 by_task;
    __u8 follows;
    __u8 has_times; /* bpf_perf_event_read_value */
    __u8 uses_marks;
};

enum pf_abi_pool {
    PF_ABI_POOL_CGROUPS,
    PF_ABI_POOL_TASKS
};

/* All zeros is nobody. With no tid, a start of 1 is the cgroup's tasks that found no slot. */
struct pf_abi_owner {
    __u64 cgroup;
    __u64 start_ns;
    __u32 tid;
    __u32 tgid;
};

/* From the task's own accounting, so exact whatever the budget. */
struct pf_abi_usage {
    __u64 cpu_ns;
    __u64 faults;
    __u64 switches;
    __u64 wait_ns;
};

/* A segment whose counters are read one time in w has the weight w. */
struct pf_abi_sums {
    struct pf_abi_usage usage;
    __u64 read_ns;    /* the part of cpu_ns that went to reading counters */
    __u64 counted_ns; /* CPU time of the segments that were read */
    __u64 weighted_ns;
    __u64 weighted_read_ns;
    __u64 weighted_wall_ns; /* on the clock if groups rotate; else CPU time will do */
};

/* Both are weighted. The time compares with weighted_wall_ns. */
struct pf_abi_cell {
    __u64 value;
    __u64 running_ns;
};

struct pf_abi_entry {
    struct pf_abi_owner owner;
    __u32 cgroup_slot; /* none after a flush */
    __u32 task_slot;
    __u64 mean_ns; /* of its segments */
    char comm[16]; /* "" until the task is first charged */
    struct pf_abi_sums sums;
    struct pf_abi_cell cells[PF_ABI_READS];
};

/* Writers count themselves in and out, so that the loader can tell a whole copy from a torn one. */
struct pf_abi_row {
    __u32 writes_begun;
    __u32 writes_ended;
    __u32 is_taken;
    __u32 is_named;
    struct pf_abi_owner owner;
    __u64 cgroup_slot;
    char comm[16];
    struct pf_abi_sums sums;
    struct pf_abi_cell cells[]; /* and after them, CPU time at each place */
};

/* The 64-bit words of a row, from its sums on. */
static inline __u64 pf_abi_row_words(__u64 cells, __u64 places)
{
    return (sizeof(struct pf_abi_sums) + cells * sizeof(struct pf_abi_cell)) / sizeof(__u64) +
           places;
}

enum pf_abi_read_kind {
    PF_ABI_PINNED, /* counts all the time, or fails to be read */
    PF_ABI_LEADER,
    PF_ABI_MEMBER /* of the leader before it */
};

struct pf_abi_read {
    __u16 cell;
    __u16 kind;
};

struct pf_abi_reads {
    __u32 count;
    __u32 has_groups; /* in any turn */
    struct pf_abi_read items[PF_ABI_READS];
};

/* These only grow. */
struct pf_abi_totals {
    __u64 unseen_switches;
    __u64 ring_drops;
    __u64 overflows[2];
    __u64 read_errors;
    __u64 read_ns;
    __u64 group_running_ns;
};

struct pf_abi_cpu {
    __u32 is_active;
    __u32 is_busy;
    __u32 number;
    __u32 place;   /* its LLC */
    __u32 sibling; /* the other thread of its core; itself if there is none */
    __u32 random;

    /* The task on the CPU. */
    __u64 task;
    struct pf_abi_usage charged; /* how much of its usage is accounted for */
    __u64 entered_ns;
    __u64 entered_switches;

    /* The open segment. */
    struct pf_abi_owner owner;
    struct pf_abi_usage usage;
    __u64 segment_ns;
    __u64 segment_read_ns;
    __u32 weight; /* 0 if its counters are not read */
    __u32 way;

    /* The segment that is about to open. */
    struct pf_abi_owner next_owner;
    __u64 next_cgroup; /* the kernel's struct cgroup */

    /* The budget. */
    __u64 mean_ns;
    __u64 threshold_ns; /* segments shorter than this on average are read only sometimes */
    __u64 debt_ns;
    __u64 drained_at_ns;
    __u64 cost_ns; /* of one reading of all events */

    /* The last reading. */
    __u64 read_at_ns;
    __u64 step_ns; /* since the one before */
    __u64 leader_running_ns;
    __u64 leader_step_ns;
    __u32 known;  /* a bit for each event with a value below */
    __u32 failed; /* a bit for each event that could not be read */
    struct pf_abi_reads reads;
    __u64 values[PF_ABI_READS];

    /* Written by another CPU, which moved this one's task between cgroups. */
    __u64 moved_task;
    struct pf_abi_usage moved_usage;

    __u64 occupant; /* for the sibling: since when, and below that the cgroup's slot */
    __u64 pairs[PF_ABI_PAIRS];

    struct pf_abi_reads next_reads; /* from the loader, for the next flush */
    struct pf_abi_totals totals;
} __attribute__((aligned(64)));

/* The arguments of a flush. Run on another CPU than `cpu`, it retires one that went offline. */
struct pf_abi_flush {
    __u64 cpu;
    __u64 kept; /* a bit for each read that is the same event as before */
};

enum pf_abi_notice_kind {
    PF_ABI_NAMED,      /* the path's components follow, innermost first, each with its NUL */
    PF_ABI_NAMED_PART, /* likewise, but the outermost did not fit */
    PF_ABI_ENDED,      /* a task exited or a cgroup was removed */
    PF_ABI_MOVED       /* a running task changed its cgroup */
};

#define PF_ABI_ANY_CPU 0xffffffffU

struct pf_abi_notice {
    __u32 kind;
    __u32 subject; /* a slot, or for a move the CPU */
};

#endif
