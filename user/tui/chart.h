/* Charts of the trace: a value for each of its moments, over time. */
#ifndef PF_USER_TUI_CHART_H
#define PF_USER_TUI_CHART_H

#include "user/tui/canvas.h"
#include "user/tui/trace.h"

enum {
    PF_MAX_CHART_COLUMNS = 512
};

/* The column, of `width`, in which a time of the trace falls. */
int pf_chart_column(const struct pf_trace *trace, int64_t time_ns, int width);

/*
 * Draws the values from the present column, `height` lines down, and leaves the pane after the last
 * of them. The scale runs from 0 to the peak, which it returns; unknown times stay blank.
 */
double pf_chart_draw(struct pf_pane *pane, enum pf_style style, const struct pf_trace *trace,
                     const double *values, int width, int height);

#endif
