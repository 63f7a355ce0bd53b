#include "analysis/roster.h"

#include "analysis/array.h"

#include <errno.h>
#include <stdlib.h>

/* A newcomer must outweigh a whole history with one interval, so seats seldom change hands. */
static int free_a_seat(struct pf_roster *roster, double weight, size_t *seat)
{
    roster->turned_away = true;
    if (weight <= roster->lightest || roster->count == 0)
        return -ENOSPC;
    *seat = 0;
    for (size_t i = 1; i < roster->count; i++) {
        if (roster->seats[i].weight < roster->seats[*seat].weight)
            *seat = i;
    }
    roster->lightest = roster->seats[*seat].weight;
    return weight <= roster->lightest ? -ENOSPC : 0;
}

static int take_seat(struct pf_roster *roster, struct pf_entity *entity, double weight,
                     size_t *seat)
{
    int status = roster->count < roster->limit
                     ? PF_RESERVE(roster->seats, roster->capacity, roster->count + 1)
                     : free_a_seat(roster, weight, seat);

    if (roster->count < roster->limit)
        *seat = roster->count;
    if (status == 0)
        status = pf_index_put(&roster->index, entity, *seat);
    if (status < 0)
        return status;
    if (*seat < roster->count)
        pf_index_remove(&roster->index, roster->seats[*seat].entity);
    else
        roster->count++;
    roster->seats[*seat].weight = 0;
    return 1;
}

int pf_roster_admit(struct pf_roster *roster, struct pf_entity *entity, double weight, size_t *seat)
{
    const size_t *found = pf_index_find(&roster->index, entity);
    int status = found ? 0 : take_seat(roster, entity, weight, seat);

    if (status < 0)
        return status;
    if (found)
        *seat = *found;
    struct pf_entity *before = roster->seats[*seat].entity;

    roster->seats[*seat].entity = pf_entity_ref(entity);
    roster->seats[*seat].weight += weight;
    pf_entity_unref(before);
    return status;
}

void pf_roster_clear(struct pf_roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        pf_entity_unref(roster->seats[i].entity);
    free(roster->seats);
    pf_index_clear(&roster->index);
    *roster = (struct pf_roster){.limit = roster->limit};
}
