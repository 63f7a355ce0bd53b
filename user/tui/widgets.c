#include "user/tui/widgets.h"

#include "analysis/array.h"

#include <math.h>

struct pattern {
    const char *unicode;
    const char *ascii;
    enum pf_style style;
};

static const struct pattern stage_patterns[PF_STALL_STAGES] = {
    [PF_STAGE_STORE] = {"▚", "s", PF_STYLE_CACHE},   [PF_STAGE_L1] = {"▁", "1", PF_STYLE_CACHE},
    [PF_STAGE_LFB] = {"▂", "f", PF_STYLE_CACHE},     [PF_STAGE_L2] = {"▃", "2", PF_STYLE_CACHE},
    [PF_STAGE_LLC] = {"▅", "3", PF_STYLE_CACHE},     [PF_STAGE_DRAM] = {"▒", "=", PF_STYLE_DRAM},
    [PF_STAGE_REMOTE] = {"▓", "+", PF_STYLE_FAR},    [PF_STAGE_CXL] = {"█", "#", PF_STYLE_FAR},
    [PF_STAGE_UNSPLIT] = {"░", "?", PF_STYLE_PLAIN},
};

static const char *const eighths[][2] = {
    {"▁", "_"}, {"▂", "_"}, {"▃", "."}, {"▄", "-"}, {"▅", "-"}, {"▆", "="}, {"▇", "#"}, {"█", "#"},
};

void pf_draw_cell(struct pf_pane *pane, struct pf_figure figure, enum pf_unit unit, int width)
{
    pf_pane_printf(pane, pf_known(figure) ? PF_STYLE_PLAIN : PF_STYLE_DIM, "%*s", width,
                   pf_format_cell(figure, unit).text);
}

void pf_draw_rule(struct pf_pane *pane)
{
    pf_pane_repeat(pane, PF_STYLE_DIM, "─", "-", pane->width - pane->column);
    pf_pane_newline(pane);
}

void pf_draw_title(struct pf_pane *pane, const char *title)
{
    pf_pane_printf(pane, PF_STYLE_BOLD, "%s ", title);
    pf_draw_rule(pane);
}

void pf_draw_absence(struct pf_pane *pane, const char *what, const char *reason)
{
    pf_pane_printf(pane, PF_STYLE_DIM, "no %s: ", what);
    pf_pane_wrap(pane, PF_STYLE_DIM, 2, reason ? reason : "nothing was counted");
}

void pf_draw_subject(const struct pf_screen *screen, struct pf_pane *pane,
                     const struct pf_branch *branch, const char *what)
{
    if (!branch->tenant || branch->level == PF_LEVEL_CGROUP ||
        (branch->level == PF_LEVEL_POD && !branch->children->next))
        return;
    pf_pane_printf(pane, PF_STYLE_DIM, "the %s for ", what);
    pf_pane_fit(pane, PF_STYLE_DIM, pf_table_name(screen, branch->tenant->row->entity),
                pane->width - pane->column);
    pf_pane_newline(pane);
}

static int columns_of(double share, int width)
{
    return (int)lround(fmin(fmax(share, 0), 1) * width);
}

void pf_draw_meter(struct pf_pane *pane, enum pf_style style, double share, int width)
{
    int filled = columns_of(share, width);

    pf_pane_repeat(pane, style, "█", "#", filled);
    pf_pane_repeat(pane, PF_STYLE_DIM, "·", ".", width - filled);
}

void pf_draw_stage(struct pf_pane *pane, enum pf_stage stage, int count)
{
    const struct pattern *pattern = &stage_patterns[stage];

    pf_pane_repeat(pane, pattern->style, pattern->unicode, pattern->ascii, count);
}

void pf_draw_ladder(struct pf_pane *pane, const struct pf_ladder *ladder, int width)
{
    double share = 0;
    int drawn = 0;

    /* The running sum is rounded, so that the errors of the parts do not add up. */
    for (enum pf_stage stage = 0; stage < PF_STALL_STAGES; stage++) {
        share += pf_value_or(ladder->stages[stage], 0);
        pf_draw_stage(pane, stage, columns_of(share, width) - drawn);
        drawn = columns_of(share, width);
    }
    pf_pane_repeat(pane, PF_STYLE_DIM, "·", ".", width - drawn);
}

void pf_ladders_get(const struct pf_screen *screen, const struct pf_branch *branch,
                    struct pf_ladders *ladders)
{
    const struct pf_tenant *tenant = branch->level <= PF_LEVEL_CGROUP ? branch->tenant : NULL;

    ladders->before = tenant && pf_known(tenant->before.total) ? &tenant->before : NULL;
    ladders->row = ladders->before ? tenant->row : branch->row;
    pf_stalls_get(pf_screen_scene(screen), ladders->row, &ladders->now);
}

static void draw_ladder_row(struct pf_pane *pane, const char *label, const struct pf_ladder *ladder,
                            const struct pf_ladder *now)
{
    pf_pane_printf(pane, PF_STYLE_PLAIN, " %-6s", label);
    for (enum pf_stage stage = 0; stage < PF_STALL_STAGES; stage++)
        if (pf_known(now->stages[stage]))
            pf_draw_cell(pane, ladder->stages[stage], PF_UNIT_FRACTION, 7);
    pf_draw_cell(pane, ladder->total, PF_UNIT_FRACTION, 7);
    pf_pane_newline(pane);
}

void pf_draw_ladder_table(struct pf_pane *pane, const struct pf_ladders *ladders)
{
    const struct pf_ladder *now = &ladders->now.ladder;

    pf_pane_put(pane, PF_STYLE_BOLD, "stall %");
    for (enum pf_stage stage = 0; stage < PF_STALL_STAGES; stage++)
        if (pf_known(now->stages[stage]))
            pf_pane_printf(pane, PF_STYLE_BOLD, "%7s", pf_stages[stage].title);
    pf_pane_printf(pane, PF_STYLE_BOLD, "%7s", "all");
    pf_pane_newline(pane);
    draw_ladder_row(pane, "now", now, now);
    if (ladders->before)
        draw_ladder_row(pane, "before", ladders->before, now);
}

void pf_trace_values(const struct pf_trace *trace, const struct pf_tenant *tenant, int what,
                     double values[PF_TRACE_MOMENTS])
{
    for (size_t i = 0; i < trace->count; i++)
        values[i] =
            tenant ? pf_moment_metric(&trace->moments[i], tenant->row->entity, (enum pf_metric)what)
                   : trace->moments[i].vitals[what];
}

int pf_trace_column(const struct pf_trace *trace, int64_t time_ns, int width)
{
    int64_t begin_ns = trace->moments[0].begin_ns;
    double span_ns = (double)(trace->moments[trace->count - 1].end_ns - begin_ns);
    double column = floor((double)(time_ns - begin_ns) / span_ns * width);

    return (int)fmin(fmax(column, 0), width - 1);
}

/* Each column gets the peak of the moments in it, so that a short spike is not averaged away. */
static double spread(const struct pf_trace *trace, const double *values, double *columns, int width)
{
    double peak = NAN;

    for (int x = 0; x < width; x++)
        columns[x] = NAN;
    for (size_t i = 0; i < trace->count; i++) {
        int last = pf_trace_column(trace, trace->moments[i].end_ns - 1, width);

        for (int x = pf_trace_column(trace, trace->moments[i].begin_ns, width); x <= last; x++)
            columns[x] = fmax(columns[x], values[i]);
        peak = fmax(peak, values[i]);
    }
    return peak;
}

double pf_draw_chart(struct pf_pane *pane, enum pf_style style, const struct pf_trace *trace,
                     const double *values, int width, int height)
{
    const int steps = (int)PF_LENGTH(eighths);
    double columns[PF_MAX_CHART_COLUMNS];
    int left = pane->column;

    if (width > PF_MAX_CHART_COLUMNS)
        width = PF_MAX_CHART_COLUMNS;

    double peak = width > 0 ? spread(trace, values, columns, width) : NAN;

    for (int floor = height - 1; floor >= 0; floor--) {
        for (int x = 0; x < width; x++) {
            int level = columns_of(columns[x] / peak, steps * height - 1) - floor * steps;

            pane->column = left + x;
            if (level >= steps)
                level = steps - 1;
            if (level >= 0 && !isnan(columns[x]))
                pf_pane_repeat(pane, style, eighths[level][0], eighths[level][1], 1);
        }
        if (floor > 0)
            pf_pane_newline(pane);
    }
    pane->column = left + width;
    return peak;
}
