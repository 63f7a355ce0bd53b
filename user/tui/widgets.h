/* The pieces that several views draw: cells, rules, bars and charts over time. */
#ifndef PF_USER_TUI_WIDGETS_H
#define PF_USER_TUI_WIDGETS_H

#include "user/out/format.h"
#include "user/tui/view.h"

enum {
    PF_MAX_CHART_COLUMNS = 512
};

/* Right-aligned in `width` columns. */
void pf_draw_cell(struct pf_pane *pane, struct pf_figure figure, enum pf_unit unit, int width);

/* A line across the pane from the present column, which it ends. */
void pf_draw_rule(struct pf_pane *pane);

/* A rule that starts with a title. */
void pf_draw_title(struct pf_pane *pane, const char *title);

/* A line of its own that says why something cannot be shown. */
void pf_draw_absence(struct pf_pane *pane, const char *what, const char *reason);

/* Says whose figures stand for a pod of several members or for a task: "the WHAT for NAME". */
void pf_draw_subject(const struct pf_screen *screen, struct pf_pane *pane,
                     const struct pf_branch *branch, const char *what);

/* A bar of `width` columns, filled to a share from 0 to 1. */
void pf_draw_meter(struct pf_pane *pane, enum pf_style style, double share, int width);

/* A stage's fill pattern, which tells it from the others without colour. */
void pf_draw_stage(struct pf_pane *pane, enum pf_stage stage, int count);

/* A bar of `width` columns for all cycles, with the stalled ones stacked by stage. */
void pf_draw_ladder(struct pf_pane *pane, const struct pf_ladder *ladder, int width);

/* The ladders of a branch now and before it got slower, which for a pod are its worst member's. */
struct pf_ladders {
    const struct pf_row *row;
    struct pf_stalls now;
    const struct pf_ladder *before; /* or NULL */
};

void pf_ladders_get(const struct pf_screen *screen, const struct pf_branch *branch,
                    struct pf_ladders *ladders);

/* Both ladders as numbers, in up to three lines. */
void pf_draw_ladder_table(struct pf_pane *pane, const struct pf_ladders *ladders);

/* A value for each moment of the trace: a tenant's metric or, with no tenant, a vital. */
void pf_trace_values(const struct pf_trace *trace, const struct pf_tenant *tenant, int what,
                     double values[PF_TRACE_MOMENTS]);

/* The column, of `width`, in which a time of the trace falls. */
int pf_trace_column(const struct pf_trace *trace, int64_t time_ns, int width);

/*
 * Draws the values over time from the present column, `height` lines down, and leaves the pane
 * after the last of them. The scale runs from 0 to the peak, which it returns; unknown times stay
 * blank.
 */
double pf_draw_chart(struct pf_pane *pane, enum pf_style style, const struct pf_trace *trace,
                     const double *values, int width, int height);

#endif
