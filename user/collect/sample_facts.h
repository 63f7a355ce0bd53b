/* Turns the entries of the sampler's maps into facts in one snapshot. Private to sample.c. */
#ifndef PF_USER_COLLECT_SAMPLE_FACTS_H
#define PF_USER_COLLECT_SAMPLE_FACTS_H

#include "analysis/index.h"
#include "bpf/sample_abi.h"
#include "user/collect/sample.h"
#include "user/collect/symbols.h"

/* The caller sets the first four members. */
struct pf_sample_facts {
    struct pf_snapshot *snapshot;
    struct pf_symbols *symbols;
    pf_sampler_cgroup_fn cgroup_of;
    void *context;
    struct pf_index cgroups; /* the position of each one's row */
    struct pf_row **tasks;   /* in order of thread id */
};

int pf_sample_facts_begin(struct pf_sample_facts *facts);

/* The stack is NULL for an entry of the map of tallies. */
int pf_sample_facts_add(struct pf_sample_facts *facts, const struct pf_sample_key *key,
                        const struct pf_sample_weight *weight, const struct pf_sample_stack *stack);

/* Merges facts that repeat. Call it even after a failure. */
void pf_sample_facts_end(struct pf_sample_facts *facts);

/* Gets the symbols of a stack into the cache, while its process lives. */
void pf_sample_learn_stack(struct pf_symbols *symbols, const struct pf_sample_stack *stack);

#endif
