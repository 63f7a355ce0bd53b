/* Whether events can count at the same time: a model of the kernel's counter scheduler. */
#ifndef PF_USER_PMU_FIT_H
#define PF_USER_PMU_FIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What one event needs. */
struct pf_claim {
    uint16_t counters; /* any one of these; 0 if it needs none, like a software event */
    uint64_t offcore;  /* its value for an offcore register, or 0 */
    bool halves;       /* while it counts, only two general counters work */
};

enum {
    PF_OFFCORE_REGISTERS = 2
};

/* `available` is the set of counters that the claims may use. */
bool pf_claims_fit(const struct pf_claim *claims, size_t count, uint16_t available);

#endif
