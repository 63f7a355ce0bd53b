/*
 * Upkeep of a recording's past: roll-ups, expiry and the size cap. Each step is a transaction of
 * its own, so totals are whole at every moment. Failures are those of database.h.
 */
#ifndef PF_USER_STORE_HISTORY_H
#define PF_USER_STORE_HISTORY_H

#include "user/store/journal.h"

struct pf_history {
    struct pf_journal *journal;
    struct pf_retention retention;
    struct pf_writer_stats *stats;
};

/* Rolls up or removes some of what has come of age. `newest` is the last snapshot. */
int pf_history_age(const struct pf_history *history, const struct pf_slot *newest);

/* Coarsens history, or failing that removes the oldest, until one more snapshot fits the cap. */
int pf_history_make_room(const struct pf_history *history);

#endif
