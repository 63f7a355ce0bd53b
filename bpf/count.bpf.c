/* Charges each CPU's time and counters to cgroups and tasks. bpf/abi.h gives the scheme. */
#include "bpf/cgroup_key.h"
#include "bpf/count_reads.h"
#include "bpf/count_rows.h"
#include "bpf/count_siblings.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline bool same_owner(const struct pf_abi_owner *a, const struct pf_abi_owner *b)
{
    return a->cgroup == b->cgroup &&
           (!config.by_task || (a->tid == b->tid && a->start_ns == b->start_ns));
}

static __always_inline __u32 way_of(const struct pf_abi_owner *owner)
{
    return (__u32)(((owner->cgroup + owner->tid) * 0x9e3779b97f4a7c15ULL) >>
                   (64 - PF_ABI_WAY_BITS));
}

static __always_inline void close_segment(struct pf_abi_cpu *cpu, struct pf_abi_entry *entry)
{
    struct pf_abi_sums *sums = &entry->sums;
    __u64 length_ns = cpu->segment_ns;

    sums->usage.cpu_ns += cpu->usage.cpu_ns;
    sums->usage.faults += cpu->usage.faults;
    sums->usage.switches += cpu->usage.switches;
    sums->usage.wait_ns += cpu->usage.wait_ns;
    if (RARELY(cpu->weight | cpu->segment_read_ns)) {
        /* The cost is an average, which a short segment may not have paid in full. */
        __u64 read_ns = cpu->segment_read_ns < length_ns / 2 ? cpu->segment_read_ns : length_ns / 2;

        sums->read_ns += read_ns;
        sums->counted_ns += cpu->weight ? length_ns : 0;
        sums->weighted_ns += length_ns * cpu->weight;
        sums->weighted_read_ns += read_ns * cpu->weight;
    }
    entry->mean_ns = blend(entry->mean_ns, length_ns);
    cpu->mean_ns = blend(cpu->mean_ns, length_ns);
    cpu->usage = (struct pf_abi_usage){};
    cpu->segment_ns = 0;
}

enum handover {
    AS_BUDGETED,
    READ_ANYWAY, /* so that a flush learns the state of the events */
    JUST_READ    /* the counters have only now been read: go on from there */
};

/* Closes the open segment and opens one for the CPU's next owner. */
static __always_inline void hand_over(struct pf_abi_cpu *cpu, enum handover how)
{
    struct pf_abi_entry *closing, *opening;
    __u32 way, weight = 0;
    bool is_cached;

    way = way_of(&cpu->next_owner);
    closing = find_entry(cpu, cpu->way);
    opening = find_entry(cpu, way);
    if (RARELY(!closing) || RARELY(!opening))
        return;
    is_cached = same_owner(&opening->owner, &cpu->next_owner);

    __u64 mean_ns = USUALLY(is_cached) ? opening->mean_ns : cpu->mean_ns;
    __u64 read_ns = 0;

    if (USUALLY(cpu->next_owner.cgroup) && USUALLY(cpu->reads.count))
        weight = how == JUST_READ ? 1 : draw_weight(cpu, mean_ns);
    if (how != JUST_READ && (RARELY(cpu->weight | weight) || how == READ_ANYWAY) &&
        cpu->reads.count) {
        read_events(cpu, closing);
        read_ns = cpu->cost_ns;
    }
    if (USUALLY(cpu->owner.cgroup))
        close_segment(cpu, closing);

    if ((RARELY(!is_cached) || RARELY(opening->cgroup_slot == PF_ABI_SLOT_NONE)) &&
        cpu->next_owner.cgroup) {
        pf_evict(cpu, way);
        pf_claim(cpu, opening);
        opening->mean_ns = mean_ns;
    }
    cpu->owner = cpu->next_owner;
    cpu->way = way;
    cpu->weight = weight;
    /* The scheduler has stopped the last task's clock, so the read falls on the next one's. */
    cpu->segment_read_ns = read_ns;
    if (cpu->sibling != cpu->number)
        pf_occupy(cpu, cpu->owner.cgroup ? opening->cgroup_slot : PF_ABI_SLOT_NONE);
}

/*
 * For all but an ordinary switch, which has its own copy: where the kernel guards returns against
 * speculation, each call costs about 20 ns.
 */
__noinline int pf_hand_over(struct pf_abi_cpu *cpu, int how)
{
    if (cpu)
        hand_over(cpu, how);
    return 0;
}

static __always_inline void hand_over_to_nobody(struct pf_abi_cpu *cpu, enum handover how)
{
    cpu->next_owner = (struct pf_abi_owner){};
    pf_hand_over(cpu, how);
}

static __always_inline bool is_followed(struct task_struct *task)
{
    return bpf_task_storage_get(&pf_followed, task, NULL, 0) ||
           bpf_task_storage_get(&pf_followed, task->group_leader, NULL, 0);
}

/* Sets the next owner. False if that is the present one. */
static __always_inline bool choose_owner(struct pf_abi_cpu *cpu, struct task_struct *task)
{
    struct pf_abi_owner owner = {};

    cpu->next_cgroup = (__u64)pf_cgroup_of(task, &config.hierarchy, &owner.cgroup);
    if (config.follows && is_followed(task))
        owner.cgroup = PF_ABI_KEY_FOLLOWED;
    if (config.by_task) {
        owner.start_ns = task->start_time;
        owner.tid = (__u32)task->pid;
        owner.tgid = (__u32)task->tgid;
    }
    if (same_owner(&owner, &cpu->owner))
        return false;
    cpu->next_owner = owner;
    return true;
}

static __always_inline struct pf_abi_usage usage_of(struct task_struct *task)
{
    return (struct pf_abi_usage){
        .cpu_ns = task->se.sum_exec_runtime,
        .faults = task->min_flt + task->maj_flt,
        .switches = task->nvcsw + task->nivcsw,
        .wait_ns = bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0,
    };
}

static __always_inline bool is_within(const struct pf_abi_usage *a, const struct pf_abi_usage *b)
{
    return (__s64)((b->cpu_ns - a->cpu_ns) | (b->faults - a->faults) | (b->switches - a->switches) |
                   (b->wait_ns - a->wait_ns)) >= 0;
}

static __always_inline struct mark *find_mark(struct task_struct *task)
{
    __u32 key = (__u32)task->pid % PF_ABI_MARKS;

    return config.uses_marks ? bpf_map_lookup_elem(&pf_marks, &key) : NULL;
}

/* It covers the values too, so a mark that two CPUs wrote at once is nobody's. */
static __always_inline __u64 check_of(struct task_struct *task, const struct pf_abi_usage *usage)
{
    return task->start_time + usage->cpu_ns + (usage->faults << 16) + (usage->switches << 32) +
           usage->wait_ns * 3 + ((__u64)task->pid << 40);
}

static __always_inline void set_mark(struct task_struct *task, const struct pf_abi_usage *usage)
{
    struct mark *mark = find_mark(task);

    if (USUALLY(mark)) {
        mark->usage = *usage;
        mark->check = check_of(task, usage);
    }
}

/*
 * Starts from the task's mark where it has one. That takes in the wait that it spent on another
 * CPU's run queue, and any slice of which BPF missed an end. True if a handover is due.
 */
static __always_inline bool enter(struct pf_abi_cpu *cpu, struct task_struct *task)
{
    cpu->task = (__u64)task;
    if (RARELY(task->pid == 0)) {
        cpu->next_owner = (struct pf_abi_owner){};
        return cpu->owner.cgroup != 0;
    }

    struct pf_abi_usage usage = usage_of(task);
    struct mark *shared = find_mark(task);
    struct mark mark = USUALLY(shared) ? *shared : (struct mark){};

    cpu->entered_ns = usage.cpu_ns;
    cpu->entered_switches = usage.switches;
    if (USUALLY(mark.check == check_of(task, &mark.usage))) {
        cpu->charged = mark.usage;
    } else {
        cpu->charged = usage;
        set_mark(task, &usage);
    }
    return choose_owner(cpu, task);
}

static __always_inline void charge_up_to(struct pf_abi_cpu *cpu, struct task_struct *task,
                                         const struct pf_abi_usage *usage)
{
    struct pf_abi_entry *entry = config.by_task ? find_entry(cpu, cpu->way) : NULL;

    if (entry) {
        ((__u64 *)entry->comm)[0] = ((__u64 *)task->comm)[0];
        ((__u64 *)entry->comm)[1] = ((__u64 *)task->comm)[1];
    }
    cpu->usage.cpu_ns += usage->cpu_ns - cpu->charged.cpu_ns;
    cpu->usage.faults += usage->faults - cpu->charged.faults;
    cpu->usage.switches += usage->switches - cpu->charged.switches;
    cpu->usage.wait_ns += usage->wait_ns - cpu->charged.wait_ns;
    cpu->charged = *usage;
    cpu->segment_ns += usage->cpu_ns - cpu->entered_ns;
    cpu->entered_ns = usage->cpu_ns;
}

/* Unknown tasks ran in the open segment, so what the counters saw belongs to no one. */
static __always_inline void note_gap(struct pf_abi_cpu *cpu)
{
    cpu->totals.unseen_switches++;
    cpu->weight = 0;
}

/* Charges the CPU's task with all that it has used. `switches` is 1 if it is leaving the CPU. */
static __always_inline void settle(struct pf_abi_cpu *cpu, struct task_struct *task, __u64 switches)
{
    if (RARELY(task->pid == 0))
        return;

    struct pf_abi_usage usage = usage_of(task);

    if (RARELY(usage.switches - cpu->entered_switches > switches))
        note_gap(cpu);
    if (RARELY(cpu->moved_task)) {
        struct pf_abi_usage moved = cpu->moved_usage;

        if (cpu->moved_task == cpu->task && is_within(&cpu->charged, &moved) &&
            is_within(&moved, &usage) && moved.cpu_ns >= cpu->entered_ns) {
            charge_up_to(cpu, task, &moved);
            if (choose_owner(cpu, task))
                pf_hand_over(cpu, AS_BUDGETED);
        }
        cpu->moved_task = 0;
    }
    if (USUALLY(is_within(&cpu->charged, &usage)) && USUALLY(usage.cpu_ns >= cpu->entered_ns))
        charge_up_to(cpu, task, &usage);
    set_mark(task, &usage);
}

/* On PREEMPT_RT one program can interrupt another, and must then leave the CPU's state alone. */
static __always_inline struct pf_abi_cpu *lock_this_cpu(void)
{
    struct pf_abi_cpu *cpu = find_cpu(bpf_get_smp_processor_id());

    if (RARELY(!cpu) || RARELY(!cpu->is_active) || RARELY(cpu->is_busy))
        return NULL;
    *(volatile __u32 *)&cpu->is_busy = 1;
    barrier();
    return cpu;
}

static __always_inline void unlock_cpu(struct pf_abi_cpu *cpu)
{
    barrier();
    *(volatile __u32 *)&cpu->is_busy = 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(pf_on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
    struct pf_abi_cpu *cpu = lock_this_cpu();
    __u64 gaps;

    if (!cpu)
        return 0;
    gaps = cpu->totals.unseen_switches;
    if (RARELY(cpu->task != (__u64)prev)) {
        if (enter(cpu, prev))
            pf_hand_over(cpu, JUST_READ);
        note_gap(cpu);
    }
    settle(cpu, prev, 1);
    /* sched_process_exit comes too early: tearing down a process is most of a short one's time. */
    if (config.by_task && RARELY(prev->__state == TASK_DEAD)) {
        struct pf_abi_entry *entry = find_entry(cpu, cpu->way);

        if (entry && entry->task_slot != PF_ABI_SLOT_NONE)
            send_ended(cpu, entry->task_slot, PF_ABI_POOL_TASKS);
    }
    if (RARELY(cpu->totals.unseen_switches != gaps))
        hand_over_to_nobody(cpu, JUST_READ); /* the next task gets a segment that can be counted */
    if (USUALLY(enter(cpu, next)))
        hand_over(cpu, AS_BUDGETED);
    unlock_cpu(cpu);
    return 0;
}

/* The loader runs this on each CPU, so that a task that never switches is charged too. */
SEC("raw_tp")
int pf_flush(struct pf_abi_flush *request)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 number = (__u32)request->cpu;
    __u32 kept = (__u32)request->kept;
    struct pf_abi_cpu *cpu = find_cpu(number);
    bool is_here = number == bpf_get_smp_processor_id();
    bool is_tracked;

    if (!cpu || cpu->is_busy)
        return 1;
    *(volatile __u32 *)&cpu->is_busy = 1;
    if (!cpu->is_active)
        has_run_queue = bpf_core_field_exists(task->sched_info);
    is_tracked = is_here && (!cpu->is_active || cpu->task == (__u64)task);
    if (is_tracked && cpu->is_active) {
        settle(cpu, task, 0);
    } else {
        /* After a gap, the next switch that is seen counts it and picks up the thread. */
        cpu->weight = 0;
        cpu->task = 0;
    }
    hand_over_to_nobody(cpu, is_here ? READ_ANYWAY : JUST_READ);
    for (__u32 way = 0; way < PF_ABI_WAYS; way++)
        pf_evict(cpu, way);
    pf_change_reads(cpu, kept);
    if (is_tracked && enter(cpu, task))
        pf_hand_over(cpu, JUST_READ);
    cpu->is_active = is_here;
    unlock_cpu(cpu);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(pf_on_fork, struct task_struct *parent, struct task_struct *child)
{
    struct pf_abi_usage nothing = {};

    set_mark(child, &nothing);
    if (config.follows && is_followed(parent))
        bpf_task_storage_get(&pf_followed, child, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    return 0;
}

/*
 * A task that is moved while it runs would charge its old cgroup until its next switch. This notes
 * its usage at the move for its CPU to split there, and has the loader flush that CPU.
 */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(pf_on_move, struct cgroup *cgroup, const char *path, struct task_struct *task,
             bool with_threads)
{
    struct pf_abi_notice notice = {.kind = PF_ABI_MOVED, .subject = (__u32)task->wake_cpu};
    struct pf_abi_cpu *cpu = find_cpu(notice.subject);
    bool is_running = false;

    if (!cpu)
        return 0;
    if (cpu->task == (__u64)task) {
        cpu->moved_usage = usage_of(task);
        __sync_lock_test_and_set(&cpu->moved_task, cpu->task);
        is_running = true;
    }
    if (is_running && notice.subject == bpf_get_smp_processor_id() && lock_this_cpu()) {
        if (cpu->task == (__u64)bpf_get_current_task_btf()) {
            settle(cpu, task, 0);
            is_running = false;
        }
        unlock_cpu(cpu);
    }
    if (with_threads && task->signal->nr_threads > 1)
        notice.subject = PF_ABI_ANY_CPU;
    if (is_running || notice.subject == PF_ABI_ANY_CPU)
        send(cpu, &notice, sizeof(notice), true);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(pf_on_rmdir, struct cgroup *cgroup)
{
    struct pf_abi_owner owner = {.cgroup = cgroup->kn->id};
    struct pf_abi_cpu *cpu = find_cpu(bpf_get_smp_processor_id());
    __u32 *slot;

    /* Another v1 hierarchy's id may match by chance; the slot is then only recycled early. */
    if (cgroup->root->hierarchy_id != 0)
        owner.cgroup |= PF_ABI_KEY_LEGACY;
    slot = bpf_map_lookup_elem(&pf_slots, &owner);
    if (cpu && slot)
        send_ended(cpu, *slot, PF_ABI_POOL_CGROUPS);
    return 0;
}
