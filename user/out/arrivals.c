#include "user/out/arrivals.h"

#include <errno.h>

enum {
    GENERATION_SNAPSHOTS = 600
};

int pf_arrivals_feed(struct pf_arrivals *arrivals, const struct pf_snapshot *snapshot,
                     struct pf_entity **first)
{
    const struct pf_table *cgroups = &snapshot->tables[PF_TABLE_CGROUPS];
    int count = 0;

    *first = NULL;
    for (size_t i = 0; i < cgroups->count; i++) {
        struct pf_entity *entity = cgroups->rows[i]->entity;

        if (!entity->labels[PF_LABEL_CONTAINER_ID] || pf_index_find(&arrivals->recent, entity))
            continue;
        if (pf_index_put(&arrivals->recent, entity, 0) < 0)
            return -ENOMEM;
        if (arrivals->snapshots > 0 && !pf_index_find(&arrivals->older, entity) && count++ == 0)
            *first = entity;
    }
    if (++arrivals->snapshots % GENERATION_SNAPSHOTS == 0) {
        pf_index_clear(&arrivals->older);
        arrivals->older = arrivals->recent;
        arrivals->recent = (struct pf_index){0};
    }
    return count;
}

void pf_arrivals_clear(struct pf_arrivals *arrivals)
{
    pf_index_clear(&arrivals->recent);
    pf_index_clear(&arrivals->older);
    *arrivals = (struct pf_arrivals){0};
}
