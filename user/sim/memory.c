#include "user/sim/memory.h"

#include "user/sim/random.h"

#include <string.h>

#define LINE_BYTES 64.0
#define BANK_NS 45.0        /* DDR5's row cycle time */
#define WRITE_COST 1.3      /* a write turns the bus round, so it holds it for longer */
#define CORE_TO_CHA_NS 18.0 /* of a load's latency, which a caching agent does not see */
#define CONTROLLER_NS 22.0  /* that an idle controller holds a request in its queue */

const struct pf_speed pf_sim_tiers[PF_TIER_COUNT] = {
    [PF_TIER_DRAM] = {103.2, 131.1e9, PF_FROM_CALIBRATION, PF_FROM_CALIBRATION},
    [PF_TIER_REMOTE] = {163.6, 94.4e9, PF_FROM_CALIBRATION, PF_FROM_CALIBRATION},
    [PF_TIER_CXL] = {355.3, 17.6e9, PF_FROM_CALIBRATION, PF_FROM_CALIBRATION},
};

static bool is_cxl(int32_t node)
{
    return node >= PF_SIM_CXL_NODE;
}

static int32_t socket_of(int32_t node)
{
    return is_cxl(node) ? 0 : node;
}

static double line_ns(enum pf_tier tier)
{
    return LINE_BYTES * 1e9 / pf_sim_tiers[tier].bytes_per_s;
}

/* Joins a queue, and returns when service starts. */
static double take_turn(double *free_at, double now, double service_ns)
{
    double start = *free_at > now ? *free_at : now;

    *free_at = start + service_ns;
    return start;
}

/* The wait for a channel, or for a CXL device's one link, and then for a bank. */
static double wait_at_device(struct pf_sim_memory *memory, int32_t node, double cost, double now)
{
    uint64_t bits = pf_sim_random(&memory->random);
    size_t channels = is_cxl(node) ? 1 : PF_SIM_MAX_CHANNELS;
    struct pf_sim_channel *channel = &memory->devices[node].channels[bits & (channels - 1)];
    double service_ns =
        cost * (double)channels * line_ns(is_cxl(node) ? PF_TIER_CXL : PF_TIER_DRAM);
    double start = take_turn(&channel->free_at, now, service_ns);

    return take_turn(&channel->bank_free_at[(bits >> 32) % PF_SIM_BANKS], start, BANK_NS) - now;
}

static void count_at_device(struct pf_sim_memory *memory, int32_t node, bool is_write, double wait)
{
    double *tally = memory->devices[node].tally;

    if (is_cxl(node)) {
        tally[is_write ? PF_SIG_CXL_LINK_WRITES : PF_SIG_CXL_LINK_REQUESTS]++;
        return;
    }
    tally[is_write ? PF_SIG_IMC_WRITES : PF_SIG_IMC_READS]++;
    tally[is_write ? PF_SIG_IMC_WRITE_QUEUE_REQUESTS : PF_SIG_IMC_READ_QUEUE_REQUESTS]++;
    tally[is_write ? PF_SIG_IMC_WRITE_QUEUE_OCCUPANCY : PF_SIG_IMC_READ_QUEUE_OCCUPANCY] +=
        CONTROLLER_NS + wait;
}

/* A request from the other socket takes its place in both queues at once, and waits for both. */
static double wait_in_queues(struct pf_sim_memory *memory, int32_t socket, int32_t node,
                             bool is_write, double now)
{
    double wait = wait_at_device(memory, node, is_write ? WRITE_COST : 1, now);

    count_at_device(memory, node, is_write, wait);
    if (socket_of(node) == socket)
        return wait;

    double start = take_turn(&memory->sockets[socket].link_free_at, now, line_ns(PF_TIER_REMOTE));

    return start - now > wait ? start - now : wait;
}

/* Makes the line its set's latest. On a miss, the one that has to go is left in `evicted`. */
static bool look_up(struct pf_sim_socket *socket, struct pf_sim_line line,
                    struct pf_sim_line *evicted)
{
    struct pf_sim_line *set = socket->llc[(line.address * PF_SIM_GOLDEN >> 32) % PF_SIM_LLC_SETS];
    size_t way = 0;

    while (way + 1 < PF_SIM_LLC_WAYS && set[way].address != line.address)
        way++;

    bool hit = set[way].address == line.address;

    *evicted = set[way];
    line.is_dirty |= hit && set[way].is_dirty;
    memmove(set + 1, set, way * sizeof(*set));
    set[0] = line;
    return hit;
}

/* signals.def lists each queue's occupancy right after its requests. */
static void count_queue(double *tally, enum pf_signal requests, double latency_ns)
{
    tally[requests]++;
    tally[requests + 1] += latency_ns - CORE_TO_CHA_NS;
}

_Static_assert(PF_SIG_CHA_DEMAND_CXL_OCCUPANCY == PF_SIG_CHA_DEMAND_CXL_REQUESTS + 1, "in pairs");

static void count_miss(double *tally, enum pf_sim_request request, enum pf_tier tier, bool is_local,
                       double latency_ns)
{
    bool from_cxl = tier == PF_TIER_CXL;

    if (request == PF_SIM_RFO_PREFETCH) {
        tally[PF_SIG_CHA_RFO_PREFETCH_MISS_REQUESTS]++;
        tally[PF_SIG_CHA_RFO_PREFETCH_CXL_REQUESTS] += from_cxl;
    } else if (request == PF_SIM_DEMAND) {
        count_queue(tally, PF_SIG_CHA_DEMAND_MISS_REQUESTS, latency_ns);
        count_queue(tally,
                    is_local ? PF_SIG_CHA_DEMAND_LOCAL_REQUESTS : PF_SIG_CHA_DEMAND_REMOTE_REQUESTS,
                    latency_ns);
        count_queue(tally,
                    from_cxl ? PF_SIG_CHA_DEMAND_CXL_REQUESTS : PF_SIG_CHA_DEMAND_DRAM_REQUESTS,
                    latency_ns);
    } else {
        bool is_rfo = request == PF_SIM_RFO;

        count_queue(tally,
                    is_rfo ? PF_SIG_CHA_RFO_MISS_REQUESTS : PF_SIG_CHA_PREFETCH_MISS_REQUESTS,
                    latency_ns);
        if (from_cxl)
            count_queue(tally,
                        is_rfo ? PF_SIG_CHA_RFO_CXL_REQUESTS : PF_SIG_CHA_PREFETCH_CXL_REQUESTS,
                        latency_ns);
    }
}

struct pf_sim_reply pf_sim_memory_read(struct pf_sim_memory *memory, int32_t socket,
                                       enum pf_sim_request request, struct pf_sim_line line,
                                       double now)
{
    double *tally = memory->sockets[socket].tally;
    struct pf_sim_line evicted;

    tally[PF_SIG_CHA_WRITEBACKS] += line.is_dirty;
    if (look_up(&memory->sockets[socket], line, &evicted)) {
        if (request == PF_SIM_DEMAND)
            count_queue(tally, PF_SIG_CHA_DEMAND_HIT_REQUESTS, PF_SIM_LLC_HIT_NS);
        return (struct pf_sim_reply){PF_SIM_LLC_HIT_NS, PF_TIER_UNKNOWN};
    }

    bool is_local = socket_of(line.node) == socket;
    enum pf_tier tier = is_cxl(line.node) ? PF_TIER_CXL : is_local ? PF_TIER_DRAM : PF_TIER_REMOTE;
    double latency_ns =
        pf_sim_tiers[tier].latency_ns + wait_in_queues(memory, socket, line.node, false, now);

    if (tier == PF_TIER_CXL && !is_local)
        latency_ns +=
            pf_sim_tiers[PF_TIER_REMOTE].latency_ns - pf_sim_tiers[PF_TIER_DRAM].latency_ns;
    if (evicted.is_dirty)
        wait_in_queues(memory, socket, evicted.node, true, now);
    count_miss(tally, request, tier, is_local, latency_ns);
    return (struct pf_sim_reply){latency_ns, tier};
}
