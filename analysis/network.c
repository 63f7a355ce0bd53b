#include "analysis/network.h"

#include "analysis/curve.h"
#include "analysis/latency.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A tenant that fills less of a pool than this cannot slow another by a listed amount. */
#define LEAST_WEIGHT 0.02

/* A tenant whose own reads show less of the delay than this is not in that queue. */
#define LEAST_EXPOSURE 0.4

struct pf_gallery {
    size_t references;
    struct pf_portrait portraits[];
};

/* Takes a reference to the gallery, which may be NULL for lack of memory. */
static int start(struct pf_network *network, struct pf_gallery *gallery, size_t count)
{
    if (!gallery)
        return -ENOMEM;
    gallery->references++;
    pf_network_clear(network);
    network->gallery = gallery;
    network->members = malloc((count + 1) * sizeof(*network->members));
    if (!network->members)
        return -ENOMEM;
    network->portraits = gallery->portraits;
    network->count = count;
    return 0;
}

/* The network's own, if that fits and nobody else looks at it: fresh pages are slow to touch. */
static struct pf_gallery *find_gallery(const struct pf_network *network, size_t count)
{
    if (network->gallery && network->gallery->references == 1 && network->count >= count)
        return network->gallery;

    struct pf_gallery *gallery = malloc(sizeof(*gallery) + count * sizeof(*gallery->portraits));

    if (gallery)
        gallery->references = 0;
    return gallery;
}

int pf_network_copy(struct pf_network *network, const struct pf_network *from)
{
    if (start(network, from->gallery, from->count) < 0)
        return -ENOMEM;
    memcpy(network->members, from->members, from->count * sizeof(*from->members));
    memcpy(network->movers, from->movers, sizeof(from->movers));
    memcpy(network->mover_weights, from->mover_weights, sizeof(from->mover_weights));
    network->mover_count = from->mover_count;
    return 0;
}

void pf_network_clear(struct pf_network *network)
{
    if (network->gallery && --network->gallery->references == 0)
        free(network->gallery);
    free(network->members);
    free(network->harms);
    *network = (struct pf_network){0};
}

/*
 * A pool may stand for several devices that the snapshot cannot tell apart. A tenant whose own
 * reads are quick is then on another one than the tenants that queue.
 */
static double find_exposure(const struct pf_scene *scene, const struct pf_row *row,
                            const struct pf_response *response)
{
    struct pf_figure own_ns = pf_latency_of_row(scene, row);
    double base_ns = 0;

    if (response->routes.guessed)
        return 0;
    for (int i = 0; i < response->routes.count; i++) {
        const struct pf_pool *pool = &scene->pools[response->routes.items[i].pool];

        base_ns += response->routes.items[i].demand_share *
                   (isnan(pool->now_ns) ? pf_pool_weight_ns(pool) : pool->curve.base_ns);
    }
    if (!pf_known(own_ns) || response->demand_ns <= base_ns)
        return 1;

    double doubt_ns = 0.1 * own_ns.value;

    return pf_clamp((own_ns.value + doubt_ns - base_ns) / (response->demand_ns - base_ns), 0, 1);
}

static double find_weight(const struct pf_scene *scene, const struct pf_routes *routes)
{
    double weight = 0;

    for (int i = 0; i < routes->count; i++) {
        const struct pf_pool *pool = &scene->pools[routes->items[i].pool];
        double load = pf_route_load(routes, &routes->items[i]);

        weight = pf_max(pf_part(load, pool->curve.capacity), weight);
        if (pool->behind >= 0)
            weight = pf_max(pf_part(load, scene->pools[pool->behind].curve.capacity), weight);
    }
    return weight;
}

static void rank_mover(struct pf_network *network, size_t member, double weight)
{
    size_t at = network->mover_count;

    if (at < PF_MAX_MOVERS)
        network->mover_count++;
    else if (weight <= network->mover_weights[--at])
        return;
    for (; at > 0 && network->mover_weights[at - 1] < weight; at--) {
        network->movers[at] = network->movers[at - 1];
        network->mover_weights[at] = network->mover_weights[at - 1];
    }
    network->movers[at] = member;
    network->mover_weights[at] = weight;
}

int pf_network_build(struct pf_network *network, struct pf_scene *scene,
                     const struct pf_snapshot *snapshot, const struct pf_low *lows)
{
    const struct pf_table *cgroups = &snapshot->tables[PF_TABLE_CGROUPS];

    if (start(network, find_gallery(network, cgroups->count), cgroups->count) < 0)
        return -ENOMEM;

    struct pf_portrait *portraits = network->gallery->portraits;

    pf_scene_init_with(scene, snapshot, lows, portraits);
    for (size_t i = 0; i < cgroups->count; i++) {
        const struct pf_response *response = &network->portraits[i].response;
        const struct pf_row *row = cgroups->rows[i];

        pf_portrait_finish(scene, row, &portraits[i]);
        network->members[i] = (struct pf_member){find_exposure(scene, row, response), 1};

        double weight = find_weight(scene, &response->routes);

        if (weight >= LEAST_WEIGHT / 2)
            rank_mover(network, i, weight);
    }
    return 0;
}

void pf_network_balance(const struct pf_network *network, const struct pf_scene *scene,
                        size_t member, const struct pf_mover *change,
                        double latencies_ns[PF_MAX_POOLS])
{
    struct pf_mover movers[PF_MAX_MOVERS + 1] = {*change};
    size_t count = 1;

    for (size_t i = 0; i < network->mover_count; i++)
        if (network->movers[i] != member)
            movers[count++] = pf_mover_as_is(&network->portraits[network->movers[i]].response);
    pf_balance(scene, movers, count, latencies_ns);
}

double pf_network_time(const struct pf_network *network, size_t member,
                       const double latencies_ns[PF_MAX_POOLS])
{
    const struct pf_member *self = &network->members[member];
    const struct pf_response *response = &network->portraits[member].response;
    double time = pf_response_time(response, &response->routes, latencies_ns);

    if (time < 1)
        time = 1 - self->exposure * (1 - time);
    return self->gain == 1 ? time : powf((float)time, (float)self->gain);
}

double pf_network_time_alone(const struct pf_network *network, const struct pf_scene *scene,
                             size_t member, enum pf_tier *tier)
{
    const struct pf_response *response = &network->portraits[member].response;
    double latencies_ns[PF_MAX_POOLS], most = 0;

    *tier = PF_TIER_UNKNOWN;
    for (int i = 0; i < response->routes.count; i++) {
        const struct pf_route *route = &response->routes.items[i];
        const struct pf_pool *pool = &scene->pools[route->pool];
        double now_ns = pf_pool_weight_ns(pool), alone_ns = now_ns;

        if (pf_pool_has_queue(pool))
            alone_ns =
                pf_min(pf_curve_balance(&pool->curve, pf_route_load(&response->routes, route),
                                        pf_clamp(response->memory_share.value, 0.1, 1), now_ns),
                       now_ns);
        latencies_ns[route->pool] = alone_ns;
        if (route->read_share * (now_ns - alone_ns) > most) {
            most = route->read_share * (now_ns - alone_ns);
            *tier = pool->tier;
        }
    }
    return most > 0 ? pf_network_time(network, member, latencies_ns) : 1;
}

static bool could_be_culprit(const struct pf_network *network, const struct pf_scene *scene,
                             size_t rank)
{
    size_t index = network->movers[rank];
    const struct pf_member *member = &network->members[index];
    const struct pf_routes *routes = &network->portraits[index].response.routes;

    if (network->mover_weights[rank] < LEAST_WEIGHT || member->exposure < LEAST_EXPOSURE ||
        pf_entity_is_catch_all(scene->snapshot->tables[PF_TABLE_CGROUPS].rows[index]->entity))
        return false;
    for (int i = 0; i < routes->count; i++) {
        const struct pf_pool *pool = &scene->pools[routes->items[i].pool];

        if (pf_pool_has_queue(pool) ||
            (pool->behind >= 0 && pf_pool_has_queue(&scene->pools[pool->behind])))
            return true;
    }
    return false;
}

void pf_network_find_relief(const struct pf_network *network, const struct pf_scene *scene,
                            struct pf_relief *relief)
{
    const struct pf_table *cgroups = &scene->snapshot->tables[PF_TABLE_CGROUPS];
    size_t suspects = 0;

    pf_relief_start(relief, scene);
    for (size_t rank = 0; rank < network->mover_count && suspects < PF_MAX_SUSPECTS; rank++) {
        size_t member = network->movers[rank];
        struct pf_mover gone = pf_mover_as_is(&network->portraits[member].response);
        double latencies_ns[PF_MAX_POOLS];

        if (!could_be_culprit(network, scene, rank))
            continue;
        gone.least_time = INFINITY;
        pf_network_balance(network, scene, member, &gone, latencies_ns);
        pf_relief_add(relief, scene, cgroups->rows[member]->entity, latencies_ns);
        suspects++;
    }
}
