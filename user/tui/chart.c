#include "user/tui/chart.h"

#include <math.h>

enum {
    STEPS = 8,   /* of height in one line */
    HEADROOM = 2 /* steps left above the peak, which keep a chart apart from the one above */
};

static const char *const blocks[STEPS][2] = {
    {"▁", "_"}, {"▂", "."}, {"▃", "-"}, {"▄", "="}, {"▅", "*"}, {"▆", "#"}, {"▇", "#"}, {"█", "#"},
};

int pf_chart_column(const struct pf_trace *trace, int64_t time_ns, int width)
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
        int last = pf_chart_column(trace, trace->moments[i].end_ns - 1, width);

        for (int x = pf_chart_column(trace, trace->moments[i].begin_ns, width); x <= last; x++)
            columns[x] = fmax(columns[x], values[i]);
        peak = fmax(peak, values[i]);
    }
    return peak;
}

double pf_chart_draw(struct pf_pane *pane, enum pf_style style, const struct pf_trace *trace,
                     const double *values, int width, int height)
{
    double columns[PF_MAX_CHART_COLUMNS];
    int left = pane->column, top = STEPS * height - 1 - HEADROOM;

    if (width > PF_MAX_CHART_COLUMNS)
        width = PF_MAX_CHART_COLUMNS;

    double peak = width > 0 ? spread(trace, values, columns, width) : NAN;

    for (int line = height - 1; line >= 0; line--) {
        for (int x = 0; x < width && pf_pane_visible(pane); x++) {
            int level = (int)lround(pf_clamp(columns[x] / peak, 0, 1) * top) - line * STEPS;

            pane->column = left + x;
            if (level >= STEPS)
                level = STEPS - 1;
            if (level >= 0 && !isnan(columns[x]))
                pf_pane_repeat(pane, style, blocks[level][0], blocks[level][1], 1);
        }
        if (line > 0)
            pf_pane_newline(pane);
    }
    pane->column = left + width;
    return peak;
}
