#include "analysis/relief.h"

#include <string.h>

/* A change in latency below this share is not worth its place. */
#define LEAST_RELIEF 0.005

/* An interval too short for every group to run only guesses at a pool's latency and reads. */
#define GUESS_WEIGHT 1e-6

/* A pool that no demand read went to still has a latency to weigh. */
static double reads_of(const struct pf_pool *pool)
{
    return (pool->demand_reads + 1) * (pool->observed ? 1 : GUESS_WEIGHT);
}

void pf_relief_start(struct pf_relief *relief, const struct pf_scene *scene)
{
    *relief = (struct pf_relief){.begin_ns = scene->snapshot->begin_ns,
                                 .end_ns = scene->snapshot->end_ns};
    for (int index = 0; index < PF_MAX_POOLS; index++) {
        const struct pf_pool *pool = &scene->pools[index];

        if (pool->present && !isnan(pool->now_ns))
            relief->waits_ns[index] = (float)(reads_of(pool) * pool->now_ns);
    }
}

static double size_of(const struct pf_relief *relief, const struct pf_relief_item *item)
{
    return pf_part(fabsf(item->wait_ns), relief->waits_ns[item->pool]);
}

/* When the table is full, the smallest item gives way. */
static void add_item(struct pf_relief *relief, struct pf_relief_item item)
{
    struct pf_relief_item *smallest = &item;

    for (size_t i = 0; i < relief->count; i++) {
        struct pf_relief_item *old = &relief->items[i];

        if (old->suspect == item.suspect && old->pool == item.pool) {
            old->wait_ns += item.wait_ns;
            return;
        }
        if (size_of(relief, old) < size_of(relief, smallest))
            smallest = old;
    }
    *(relief->count < PF_MAX_RELIEFS ? &relief->items[relief->count++] : smallest) = item;
}

void pf_relief_add(struct pf_relief *relief, const struct pf_scene *scene,
                   const struct pf_entity *suspect, const double latencies_ns[PF_MAX_POOLS])
{
    for (int index = 0; index < PF_MAX_POOLS; index++) {
        const struct pf_pool *pool = &scene->pools[index];
        double relief_ns = pool->now_ns - latencies_ns[index];

        if (pool->present && fabs(relief_ns) > LEAST_RELIEF * pool->now_ns)
            add_item(relief, (struct pf_relief_item){suspect->hash, index,
                                                     (float)(reads_of(pool) * relief_ns)});
    }
}

bool pf_relief_latencies(const struct pf_relief *relief, const struct pf_scene *scene,
                         const struct pf_entity *suspect, double latencies_ns[PF_MAX_POOLS])
{
    bool found = false;

    for (size_t i = 0; i < relief->count; i++) {
        const struct pf_relief_item *item = &relief->items[i];

        if (item->suspect != suspect->hash)
            continue;
        if (!found)
            memcpy(latencies_ns, scene->latencies_ns, sizeof(scene->latencies_ns));
        found = true;

        double now_ns = latencies_ns[item->pool];
        double floor_ns =
            pf_min(pf_max(scene->pools[item->pool].idle.latency_ns, now_ns / 100), now_ns);

        latencies_ns[item->pool] = pf_max(
            now_ns * (1 - pf_part(item->wait_ns, relief->waits_ns[item->pool])), 0.9 * floor_ns);
    }
    return found;
}

static void add_spell(struct pf_relief *sum, const struct pf_relief *spell, float share)
{
    for (int index = 0; index < PF_MAX_POOLS; index++)
        sum->waits_ns[index] += share * spell->waits_ns[index];
    for (size_t i = 0; i < spell->count; i++) {
        struct pf_relief_item item = spell->items[i];

        item.wait_ns *= share;
        add_item(sum, item);
    }
}

void pf_relief_discount(struct pf_relief *relief)
{
    struct pf_relief whole = *relief;

    *relief = (struct pf_relief){.begin_ns = whole.begin_ns, .end_ns = whole.end_ns};
    add_spell(relief, &whole, (float)GUESS_WEIGHT);
}

static double between(int64_t from_ns, int64_t to_ns)
{
    return (double)to_ns - (double)from_ns;
}

/* Merges the two spells that are shortest for their age, so that detail fades evenly with time. */
static void make_room(struct pf_relief_log *log)
{
    int64_t now_ns = log->spells[log->count - 1].end_ns;
    double least = INFINITY;
    size_t best = 0;

    for (size_t i = 0; i + 1 < log->count; i++) {
        double share = between(log->spells[i].begin_ns, log->spells[i + 1].end_ns) /
                       between(log->spells[i].begin_ns, now_ns);

        if (share < least) {
            least = share;
            best = i;
        }
    }
    add_spell(&log->spells[best], &log->spells[best + 1], 1);
    log->spells[best].end_ns = log->spells[best + 1].end_ns;
    log->count--;
    memmove(&log->spells[best + 1], &log->spells[best + 2],
            (log->count - best - 1) * sizeof(*log->spells));
}

void pf_relief_log_add(struct pf_relief_log *log, const struct pf_relief *relief)
{
    if (log->count == PF_RELIEF_SPELLS)
        make_room(log);
    log->spells[log->count++] = *relief;
}

bool pf_relief_log_sum(const struct pf_relief_log *log, int64_t begin_ns, int64_t end_ns,
                       struct pf_relief *sum)
{
    if (log->count == 0 || log->spells[0].begin_ns > begin_ns ||
        log->spells[log->count - 1].end_ns < end_ns)
        return false;
    *sum = (struct pf_relief){.begin_ns = begin_ns, .end_ns = end_ns};
    for (size_t i = 0; i < log->count; i++) {
        const struct pf_relief *spell = &log->spells[i];
        double inside = between(spell->begin_ns > begin_ns ? spell->begin_ns : begin_ns,
                                spell->end_ns < end_ns ? spell->end_ns : end_ns);

        if (inside > 0)
            add_spell(sum, spell, (float)(inside / between(spell->begin_ns, spell->end_ns)));
    }
    return true;
}
