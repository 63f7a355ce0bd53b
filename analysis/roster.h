/*
 * Gives a fixed number of seats to the entities with the most CPU time, so that what is kept about
 * each stays bounded however many come and go. It holds a reference to each that is seated.
 */
#ifndef PF_ANALYSIS_ROSTER_H
#define PF_ANALYSIS_ROSTER_H

#include "analysis/index.h"

struct pf_seat {
    struct pf_entity *entity; /* the latest object with its identity */
    double weight;
};

/* Set the limit and zero the rest. */
struct pf_roster {
    size_t limit;
    struct pf_seat *seats;
    size_t count;
    size_t capacity;
    struct pf_index index;
    double lightest;  /* no seat weighs less */
    bool turned_away; /* some entity got no seat, or lost it */
};

/*
 * Adds to the entity's weight, and gives its seat. Returns 1 if it is new there, so that what was
 * kept for that seat is stale; 0 if it was there; -ENOSPC if all who are seated weigh more.
 */
int pf_roster_admit(struct pf_roster *roster, struct pf_entity *entity, double weight,
                    size_t *seat);
void pf_roster_clear(struct pf_roster *roster);

#endif
