#include "analysis/routes.h"

#include "analysis/physics.h"
#include "analysis/stage.h"

#include <string.h>

/* Within a tier, a smaller share is a stray page or a brief visit, and gets no route. */
#define LEAST_SHARE 0.005

/* Scales the values to a sum of 1. False, with even shares, if they are all 0. */
static bool normalize(double *values, int count)
{
    double sum = 0;

    for (int i = 0; i < count; i++)
        sum += values[i];
    for (int i = 0; i < count; i++)
        values[i] = sum > 0 ? values[i] / sum : 1.0 / count;
    return sum > 0 || count == 1;
}

bool pf_socket_shares(const struct pf_scene *scene, const struct pf_row *row,
                      double shares[PF_MAX_SOCKETS])
{
    memset(shares, 0, PF_MAX_SOCKETS * sizeof(*shares));
    for (size_t i = 0; i < row->fact_count; i++) {
        const struct pf_fact *fact = &row->facts[i];

        if (fact->kind == PF_FACT_SOCKET_NS && fact->key >= 0 && fact->key < scene->socket_count)
            shares[fact->key] += (double)fact->value;
    }
    return normalize(shares, scene->socket_count);
}

static const struct pf_node *resident_node(const struct pf_scene *scene, const struct pf_fact *fact)
{
    if (fact->kind != PF_FACT_NODE_BYTES)
        return NULL;
    return pf_host_find_node(&scene->snapshot->schema->host, fact->key);
}

static bool is_split_socket(const struct pf_scene *scene, int32_t socket)
{
    return scene->socket_count > 1 && socket >= 0 && socket < scene->socket_count;
}

void pf_resident_bytes(const struct pf_scene *scene, const struct pf_row *row,
                       struct pf_figure bytes[PF_TIER_COUNT])
{
    double sums[PF_TIER_COUNT] = {0}, sockets[PF_MAX_SOCKETS];
    bool known = false, runs_known = pf_socket_shares(scene, row, sockets), divided = false;

    for (size_t i = 0; i < row->fact_count; i++) {
        const struct pf_node *node = resident_node(scene, &row->facts[i]);

        if (!node || node->tier == PF_TIER_UNKNOWN)
            continue;

        double size = (double)row->facts[i].value, away = 0;

        if (node->tier == PF_TIER_DRAM && runs_known && is_split_socket(scene, node->socket))
            away = 1 - sockets[node->socket];
        divided |= away > 0 && away < 1;
        sums[node->tier] += size * (1 - away);
        sums[PF_TIER_REMOTE] += size * away;
        known = true;
    }
    for (int tier = 0; tier < PF_TIER_COUNT; tier++) {
        bytes[tier] = pf_measured(sums[tier]);
        if (!known)
            bytes[tier] = pf_unavailable("page placement was not read");
        else if (!scene->tiers[tier].present)
            bytes[tier] = pf_unavailable("the host has no such tier");
        else if (divided && tier != PF_TIER_CXL)
            bytes[tier] = pf_as_estimate(bytes[tier], "divided by its time on each socket");
    }
}

/* Remote reads go to the sockets that hold its pages, as far as it runs elsewhere. */
static bool remote_shares(const struct pf_scene *scene, const struct pf_row *row, double *shares)
{
    double sockets[PF_MAX_SOCKETS], placed[PF_MAX_SOCKETS] = {0};
    bool known = pf_socket_shares(scene, row, sockets);

    for (size_t i = 0; i < row->fact_count; i++) {
        const struct pf_node *node = resident_node(scene, &row->facts[i]);

        if (node && node->tier == PF_TIER_DRAM && is_split_socket(scene, node->socket))
            placed[node->socket] += (double)row->facts[i].value * (1 - sockets[node->socket]);
    }

    bool is_placed = normalize(placed, scene->socket_count);

    for (int socket = 0; socket < scene->socket_count; socket++)
        shares[socket] = is_placed ? placed[socket] : 1 - sockets[socket];
    normalize(shares, scene->socket_count);
    return known && (is_placed || scene->socket_count <= 2);
}

static bool far_node_shares(const struct pf_scene *scene, const struct pf_row *row, double *shares)
{
    for (int rank = 0; rank < scene->far_node_count; rank++) {
        shares[rank] = 0;
        for (size_t i = 0; i < row->fact_count; i++) {
            const struct pf_fact *fact = &row->facts[i];

            if (fact->kind == PF_FACT_NODE_BYTES &&
                fact->key == scene->pools[PF_POOL_CXL + rank].node)
                shares[rank] += (double)fact->value;
        }
    }
    return normalize(shares, scene->far_node_count);
}

/* Spreads a tier's part of the traffic, `whole`, over the tier's pools. */
static void add_tier(const struct pf_scene *scene, const struct pf_row *row, enum pf_tier tier,
                     struct pf_route whole, struct pf_routes *routes)
{
    double shares[PF_MAX_FAR_NODES] = {0};
    bool known = tier == PF_TIER_DRAM     ? pf_socket_shares(scene, row, shares)
                 : tier == PF_TIER_REMOTE ? remote_shares(scene, row, shares)
                                          : far_node_shares(scene, row, shares);
    int count = tier == PF_TIER_CXL ? scene->far_node_count : scene->socket_count;

    routes->guessed |= !known && whole.read_share > 10 * LEAST_SHARE;
    for (int i = 0; i < count && routes->count < PF_MAX_ROUTES; i++) {
        if (shares[i] >= LEAST_SHARE)
            routes->items[routes->count++] = (struct pf_route){
                .pool = (int)tier * PF_MAX_SOCKETS + i,
                .demand_share = whole.demand_share * shares[i],
                .read_share = whole.read_share * shares[i],
                .write_share = whole.write_share * shares[i],
            };
    }
}

static void normalize_routes(struct pf_routes *routes)
{
    struct pf_route sum = {0};

    for (int i = 0; i < routes->count; i++) {
        sum.demand_share += routes->items[i].demand_share;
        sum.read_share += routes->items[i].read_share;
        sum.write_share += routes->items[i].write_share;
    }
    for (int i = 0; i < routes->count; i++) {
        struct pf_route *route = &routes->items[i];

        route->demand_share = pf_part(route->demand_share, sum.demand_share);
        route->read_share = pf_part(route->read_share, sum.read_share);
        route->write_share = pf_part(route->write_share, sum.write_share);
    }
}

/* Takes the split's shares, if it has any. */
static bool take_shares(const struct pf_figure tiers[PF_TIER_COUNT], double shares[PF_TIER_COUNT])
{
    double lines[PF_TIER_COUNT];

    for (int tier = 0; tier < PF_TIER_COUNT; tier++)
        lines[tier] = pf_value_or(tiers[tier], 0);
    if (!normalize(lines, PF_TIER_COUNT))
        return false;
    memcpy(shares, lines, sizeof(lines));
    return true;
}

/* For a row that counted no reads: where they would go. */
static bool take_placement(const struct pf_scene *scene, const struct pf_traffic *traffic,
                           double shares[PF_TIER_COUNT])
{
    enum pf_tier stated = scene->snapshot->schema->host.placement;

    if (stated == PF_TIER_UNKNOWN && take_shares(traffic->resident_bytes, shares))
        return true;
    shares[stated == PF_TIER_UNKNOWN ? PF_TIER_DRAM : stated] = 1;
    return stated != PF_TIER_UNKNOWN || pf_split_is_known(&traffic->reads) ||
           scene->far_tier == PF_TIER_UNKNOWN;
}

void pf_routes_get(const struct pf_scene *scene, const struct pf_row *row,
                   const struct pf_traffic *traffic, struct pf_routes *routes)
{
    double reads[PF_TIER_COUNT] = {0}, demand[PF_TIER_COUNT], writes[PF_TIER_COUNT];

    routes->count = 0;
    routes->guessed = false;
    routes->read_bytes_per_s =
        pf_value_or(traffic->reads.total, 0) * PF_LINE_BYTES / scene->seconds;
    routes->write_bytes_per_s =
        pf_value_or(traffic->writes.total, 0) * PF_LINE_BYTES / scene->seconds;
    if (!take_shares(traffic->reads.tiers, reads) && !take_placement(scene, traffic, reads))
        return;
    if (!take_shares(traffic->demand.tiers, demand))
        memcpy(demand, reads, sizeof(reads));
    if (!take_shares(traffic->writes.tiers, writes))
        memcpy(writes, reads, sizeof(reads));
    for (int tier = 0; tier < PF_TIER_COUNT; tier++) {
        struct pf_route whole = {0, demand[tier], reads[tier], writes[tier]};

        if (demand[tier] + reads[tier] + writes[tier] > 0)
            add_tier(scene, row, (enum pf_tier)tier, whole, routes);
    }
    normalize_routes(routes);
}

void pf_routes_move(const struct pf_scene *scene, const struct pf_row *row, enum pf_tier tier,
                    struct pf_routes *routes)
{
    routes->count = 0;
    add_tier(scene, row, tier, (struct pf_route){0, 1, 1, 1}, routes);
    normalize_routes(routes);
}

double pf_route_load(const struct pf_routes *routes, const struct pf_route *route)
{
    return routes->read_bytes_per_s * route->read_share +
           routes->write_bytes_per_s * route->write_share * PF_WRITE_COST;
}

void pf_routes_add_loads(const struct pf_scene *scene, const struct pf_routes *routes,
                         double factor, double loads[PF_MAX_POOLS])
{
    for (int i = 0; i < routes->count; i++) {
        const struct pf_route *route = &routes->items[i];
        double load = factor * pf_route_load(routes, route);
        int behind = scene->pools[route->pool].behind;

        loads[route->pool] += load;
        if (behind >= 0)
            loads[behind] += load;
    }
}

/* The row's time on one key of a kind, or on all of them if the key is negative. */
static double time_on(const struct pf_row *row, enum pf_fact_kind kind, int32_t key)
{
    double sum = 0;

    for (size_t i = 0; i < row->fact_count; i++)
        if (row->facts[i].kind == kind && (key < 0 || row->facts[i].key == key))
            sum += (double)row->facts[i].value;
    return sum;
}

double pf_llc_overlap(const struct pf_row *a, const struct pf_row *b)
{
    bool by_llc = time_on(a, PF_FACT_LLC_NS, -1) > 0 && time_on(b, PF_FACT_LLC_NS, -1) > 0;
    enum pf_fact_kind kind = by_llc ? PF_FACT_LLC_NS : PF_FACT_SOCKET_NS;
    double a_ns = time_on(a, kind, -1), b_ns = time_on(b, kind, -1), together = 0, alone = 0;

    if (a_ns <= 0 || b_ns <= 0)
        return 1;
    for (size_t i = 0; i < a->fact_count; i++) {
        if (a->facts[i].kind != kind)
            continue;

        double share = (double)a->facts[i].value / a_ns;

        together += share * time_on(b, kind, a->facts[i].key) / b_ns;
        alone += share * share;
    }
    return pf_min(pf_part(together, alone), 1);
}
