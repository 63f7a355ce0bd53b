#include "user/tui/arrivals.h"

#include <errno.h>

#define NOTABLE_CPUS 0.5

enum {
    GENERATION_SNAPSHOTS = 600
};

/* Small services wake all the time, and would hide the starts that matter. */
static bool is_notable(const struct pf_snapshot *snapshot, const struct pf_row *row)
{
    if (row->entity->labels[PF_LABEL_CONTAINER_ID])
        return true;
    return !pf_entity_is_catch_all(row->entity) &&
           pf_row_signal(row, snapshot->schema, PF_SIG_CPU_NS) >=
               NOTABLE_CPUS * (double)snapshot->duration_ns;
}

int pf_arrivals_feed(struct pf_arrivals *arrivals, const struct pf_snapshot *snapshot,
                     struct pf_entity **first)
{
    const struct pf_table *cgroups = &snapshot->tables[PF_TABLE_CGROUPS];
    int count = 0;

    *first = NULL;
    for (size_t i = 0; i < cgroups->count; i++) {
        struct pf_entity *entity = cgroups->rows[i]->entity;

        if (!is_notable(snapshot, cgroups->rows[i]) || pf_index_find(&arrivals->recent, entity))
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
