/*
 * Solves the closed queueing network: tenants slow down as latency grows, and latency grows with
 * their load. A few tenants, the movers, are followed one by one; the others give way together.
 */
#ifndef PF_ANALYSIS_BALANCE_H
#define PF_ANALYSIS_BALANCE_H

#include "analysis/response.h"

struct pf_mover {
    const struct pf_response *response;
    const struct pf_routes *routes; /* that it takes after the change */
    double least_time;              /* over its time now: set by a cap, and INFINITY if removed */
};

/* A mover to which nothing is done. */
struct pf_mover pf_mover_as_is(const struct pf_response *response);

double pf_mover_time(const struct pf_mover *mover, const double latencies_ns[PF_MAX_POOLS]);

/* The latencies at which the pools settle. */
void pf_balance(const struct pf_scene *scene, const struct pf_mover *movers, size_t count,
                double latencies_ns[PF_MAX_POOLS]);

/* Why nothing can be said of a row's time on these routes, or NULL. */
const char *pf_balance_why_not(const struct pf_scene *scene, const struct pf_response *response,
                               const struct pf_routes *routes);

/* A row's time with all its pages on a tier, over its time now. */
struct pf_figure pf_balance_moved(const struct pf_scene *scene, const struct pf_row *row,
                                  const struct pf_response *response, enum pf_tier tier);

#endif
