#include "user/pmu/fit.h"

#include "user/pmu/models/table.h"

static size_t count_offcore_values(const struct pf_claim *claims, size_t count)
{
    size_t distinct = 0;

    for (size_t i = 0; i < count; i++) {
        size_t first = 0;

        while (claims[first].offcore != claims[i].offcore)
            first++;
        distinct += claims[i].offcore && first == i;
    }
    return distinct;
}

/* Hall's theorem: an assignment exists unless some set of counters is all that too many can use. */
bool pf_claims_fit(const struct pf_claim *claims, size_t count, uint16_t available)
{
    for (size_t i = 0; i < count; i++)
        if (claims[i].halves)
            available &= 0x03 | PF_FIXED_ALL;
    for (uint32_t set = available;; set = (set - 1) & available) {
        int confined = 0;

        for (size_t i = 0; i < count; i++)
            confined += claims[i].counters && !(claims[i].counters & available & ~set);
        if (confined > __builtin_popcount(set))
            return false;
        if (!set)
            return count_offcore_values(claims, count) <= PF_OFFCORE_REGISTERS;
    }
}
