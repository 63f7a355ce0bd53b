#include "user/collect/watch.h"

#include "analysis/snapshot.h"

#include <math.h>
#include <string.h>

/* Another tool's events may take a turn or two from a group that is sound. */
#define MISSES_TO_STARVE 3

#define FIRST_PAUSE_NS PF_NS_PER_S
#define LAST_PAUSE_NS (512 * PF_NS_PER_S)

/* A round is short, for accuracy, unless that is dear; but a second's snapshot sees every group. */
#define QUICK_ROUND_NS 400e6
#define SLOW_ROUND_NS 850e6
#define SHORTEST_TURN_NS 10e6
#define LOADER_SHARE 0.002
#define JITTER 0.4

void pf_watch_starve(struct pf_watch *watch, int cpu)
{
    watch->is_starved = true;
    watch->starved_cpu = cpu;
}

void pf_watch_end_turn(struct pf_watch *watch, size_t group, int idle_cpu)
{
    if (idle_cpu < 0)
        watch->misses[group] = 0;
    else if (watch->misses[group] + 1 < MISSES_TO_STARVE)
        watch->misses[group]++;
    else
        pf_watch_starve(watch, idle_cpu);
}

bool pf_watch_wants_fitting(const struct pf_watch *watch, bool is_crowded, int64_t now_ns)
{
    return (watch->is_starved || is_crowded) && now_ns - watch->fitted_ns >= watch->pause_ns;
}

void pf_watch_fitted(struct pf_watch *watch, int64_t now_ns)
{
    bool was_calm = now_ns - watch->fitted_ns > 2 * LAST_PAUSE_NS;

    if (!watch->pause_ns || was_calm)
        watch->pause_ns = FIRST_PAUSE_NS;
    else if (watch->pause_ns < LAST_PAUSE_NS)
        watch->pause_ns *= 2;
    watch->fitted_ns = now_ns;
    watch->is_starved = false;
    memset(watch->misses, 0, sizeof(watch->misses));
}

int64_t pf_watch_turn_ns(size_t turns, int64_t cost_ns, double random)
{
    double affordable_ns = (double)cost_ns / LOADER_SHARE * (double)turns;
    double round_ns = fmin(fmax(affordable_ns, QUICK_ROUND_NS), SLOW_ROUND_NS);
    double turn_ns = fmax(round_ns / (double)turns, SHORTEST_TURN_NS);

    return (int64_t)(turn_ns * (1 + JITTER * (2 * random - 1)));
}
