/*
 * Time that two cgroups spend side by side on the threads of one core. Whichever thread changes its
 * cgroup books the stretch that this ends. A CPU keeps its longest pairs, so the sum is a floor.
 */
#ifndef PF_BPF_COUNT_SIBLINGS_H
#define PF_BPF_COUNT_SIBLINGS_H

#include "bpf/count_maps.h"

#define PAIR_KEY_MASK ((1ULL << PF_ABI_PAIR_KEY_BITS) - 1)

/* The loader empties pairs at any moment, hence the exchanges. */
static __always_inline void add_pair(struct pf_abi_cpu *cpu, __u64 key, __u64 ns)
{
    __u64 step = (ns + (1 << PF_ABI_PAIR_SHIFT) / 2) >> PF_ABI_PAIR_SHIFT << PF_ABI_PAIR_KEY_BITS;
    __u64 at = (key * 0x9e3779b97f4a7c15ULL) >> 32;
    __u64 *first = &cpu->pairs[at % PF_ABI_PAIRS];
    __u64 *second = &cpu->pairs[(at + 1) % PF_ABI_PAIRS];
    __u64 *pair = first;
    __u64 old;

    if ((*first & PAIR_KEY_MASK) != key && ((*second & PAIR_KEY_MASK) == key || *second < *first))
        pair = second;
    old = *(volatile __u64 *)pair;
    if ((old & PAIR_KEY_MASK) == key) {
        if (__sync_val_compare_and_swap(pair, old, old + step) == old)
            return;
        old = 0;
    }
    if (old < step)
        __sync_val_compare_and_swap(pair, old, step | key);
}

/* Tells the sibling which cgroup runs here from now on. */
__noinline int pf_occupy(struct pf_abi_cpu *cpu, __u32 slot)
{
    struct pf_abi_cpu *sibling;
    __u64 now, mine, theirs;

    if (!cpu || (cpu->occupant & PF_ABI_SLOT_MASK) == slot)
        return 0;
    sibling = find_cpu(cpu->sibling);
    if (!sibling)
        return 0;
    now = bpf_ktime_get_ns() << PF_ABI_SLOT_BITS;
    mine = cpu->occupant;
    theirs = *(volatile __u64 *)&sibling->occupant;
    cpu->occupant = now | slot;

    __u64 my_slot = mine & PF_ABI_SLOT_MASK, their_slot = theirs & PF_ABI_SLOT_MASK;
    __s64 my_time = (__s64)(now - (mine - my_slot));
    __s64 their_time = (__s64)(now - (theirs - their_slot));
    __s64 together = my_time < their_time ? my_time : their_time;

    if (my_slot && their_slot && my_slot != their_slot && together > 0)
        add_pair(cpu, my_slot << PF_ABI_SLOT_BITS | their_slot,
                 (__u64)together >> PF_ABI_SLOT_BITS);
    return 0;
}

#endif
