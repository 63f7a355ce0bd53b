/* One stall ladder from each CPU's own stall counters, as fine as they allow. */
#ifndef PF_ANALYSIS_LADDER_H
#define PF_ANALYSIS_LADDER_H

#include "analysis/routes.h"
#include "analysis/stalls.h"

/* Also gives the share of cycles stalled on demand reads from memory, whichever the tier. */
struct pf_figure pf_ladder_get(const struct pf_scene *scene, const struct pf_row *row,
                               const struct pf_traffic *traffic, const struct pf_routes *routes,
                               struct pf_ladder *ladder);

#endif
