/* One row of a report in full: counters, metrics, paths, stalls and queues. */
#include "user/out/report.h"

#include "analysis/paths.h"
#include "user/out/format.h"
#include "user/out/prose.h"

#include <inttypes.h>

enum {
    TITLE_COLUMNS = 10,
    CELL_COLUMNS = 10
};

void pf_report_print_counter(FILE *out, const char *name, const uint64_t *total, double coverage)
{
    if (total)
        fprintf(out, "  %20" PRIu64 "  ", *total);
    else
        fprintf(out, "  %20s  ", "not counted");
    pf_prose_print_name(out, name, pf_prose_width(name, 41));
    if (total && coverage < 0.995)
        fprintf(out, " (counted %s)", pf_format_value(coverage, PF_UNIT_FRACTION).text);
    fputc('\n', out);
}

static void print_counters(FILE *out, const struct pf_schema *schema, const struct pf_row *row)
{
    const struct pf_columns *columns = &schema->columns[PF_SCOPE_CORE];
    uint64_t total;

    fputs("  Counters\n", out);
    for (int i = 0; i < (int)columns->count; i++)
        pf_report_print_counter(out, columns->items[i].name,
                                pf_row_total(row, i, &total) ? &total : NULL,
                                pf_row_coverage(row, i));
}

static void print_metrics(FILE *out, const struct pf_figure metrics[PF_METRIC_COUNT])
{
    size_t shown = 0;

    fputs("  Metrics\n", out);
    for (enum pf_metric i = 0; i < PF_METRIC_COUNT; i++) {
        bool in_ladder = i >= PF_METRIC_STALL && i <= PF_METRIC_STALL_UNSPLIT;

        if (in_ladder || !pf_known(metrics[i]))
            continue;
        fprintf(out, "    %-23s %12s%s", pf_metrics[i].name,
                pf_format_figure(metrics[i], pf_metrics[i].unit).text, shown % 2 ? "\n" : "");
        shown++;
    }
    if (shown % 2)
        fputc('\n', out);
}

/* One line of a matrix; nothing if none of its figures is known. */
static void print_line(FILE *out, const char *title, const struct pf_figure *cells, size_t count,
                       enum pf_unit unit)
{
    bool any = false;

    for (size_t i = 0; i < count; i++)
        any |= pf_known(cells[i]);
    if (!any)
        return;
    fprintf(out, "    %-*s", TITLE_COLUMNS, title);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%*s", CELL_COLUMNS, pf_format_cell(cells[i], unit).text);
    fputc('\n', out);
}

static void print_class_titles(FILE *out, const char *caption, const char *last)
{
    fprintf(out, "  %s\n    %*s", caption, TITLE_COLUMNS, "");
    for (size_t c = 0; c < PF_CLASS_COUNT; c++)
        fprintf(out, "%*s", CELL_COLUMNS, pf_classes[c].title);
    fprintf(out, "%*s\n", *last ? CELL_COLUMNS : 0, last);
}

static void print_paths(FILE *out, const struct pf_scene *scene, const struct pf_row *row)
{
    double per_s = 1e9 / (double)scene->snapshot->duration_ns;
    struct pf_figure cells[PF_CLASS_COUNT];
    struct pf_paths paths;
    bool any = false;

    pf_paths_get(scene, row, &paths);
    for (size_t c = 0; c < PF_CLASS_COUNT; c++)
        any |= pf_known(paths.total[c]);
    if (!any)
        return;
    print_class_titles(out, "Paths: requests a second, by where they were served", "");
    for (size_t server = 0; server < PF_SERVER_COUNT; server++) {
        for (size_t c = 0; c < PF_CLASS_COUNT; c++)
            cells[c] = pf_scaled(paths.served[c][server], per_s);
        print_line(out, pf_servers[server].title, cells, PF_CLASS_COUNT, PF_UNIT_PER_S);
    }
    if (pf_known(paths.disagreement))
        pf_prose_print(out, "    ", "From stage to stage, the counters disagree by up to %s.",
                       pf_format_value(paths.disagreement.value, PF_UNIT_FRACTION).text);
}

static void print_rungs(FILE *out, const char *title, const struct pf_ladder *shape,
                        const struct pf_ladder *ladder)
{
    fprintf(out, "    %-6s%6s", title,
            ladder ? pf_format_cell(ladder->total, PF_UNIT_FRACTION).text : "all");
    for (size_t i = 0; i < PF_STALL_STAGES; i++) {
        if (pf_known(shape->stages[i]))
            fprintf(out, "%7s",
                    ladder ? pf_format_cell(ladder->stages[i], PF_UNIT_FRACTION).text
                           : pf_stages[i].title);
    }
    fputc('\n', out);
}

static void print_range(FILE *out, const char *words, const struct pf_range *range)
{
    if (pf_known(range->figure))
        pf_prose_print(out, "    ", "%s: %s (%s to %s)%s%s", words,
                       pf_format_figure(range->figure, PF_UNIT_FRACTION).text,
                       pf_format_value(range->low, PF_UNIT_FRACTION).text,
                       pf_format_value(range->high, PF_UNIT_FRACTION).text,
                       range->figure.reason ? "; " : "",
                       range->figure.reason ? range->figure.reason : "");
    else
        pf_prose_print(out, "    ", "%s: n/a, %s", words, range->figure.reason);
}

static void print_far_waits(FILE *out, const struct pf_stalls *stalls)
{
    struct pf_figure cells[PF_CLASS_COUNT + 1];

    if (pf_value_or(stalls->far_cycles, 0) <= 0)
        return;
    print_class_titles(out, "Stalls that far memory causes: cycles, by where they were spent",
                       "all");
    for (size_t hop = 0; hop < PF_HOP_COUNT; hop++) {
        for (size_t c = 0; c < PF_CLASS_COUNT; c++)
            cells[c] = stalls->far[c][hop].cycles;
        cells[PF_CLASS_COUNT] = stalls->far_by_hop[hop];
        print_line(out, pf_hops[hop].title, cells, PF_CLASS_COUNT + 1, PF_UNIT_PER_S);
    }
    print_class_titles(out, "The same, for each request to far memory", "");
    for (size_t hop = 0; hop < PF_HOP_COUNT; hop++) {
        for (size_t c = 0; c < PF_CLASS_COUNT; c++)
            cells[c] = stalls->far[c][hop].ns_per_request;
        print_line(out, pf_hops[hop].title, cells, PF_CLASS_COUNT, PF_UNIT_NS);
    }
}

static void print_stalls(FILE *out, const struct pf_scene *scene, const struct pf_row *row,
                         const struct pf_tenant *tenant)
{
    struct pf_stalls stalls;

    pf_stalls_get(scene, row, &stalls);
    if (!pf_known(stalls.ladder.total)) {
        pf_prose_print(out, "  Stalls: ", "n/a, %s", stalls.ladder.total.reason);
        return;
    }
    fputs("  Stalls: % of cycles\n", out);
    print_rungs(out, "", &stalls.ladder, NULL);
    print_rungs(out, "now", &stalls.ladder, &stalls.ladder);
    if (tenant && pf_known(tenant->before.total))
        print_rungs(out, "before", &stalls.ladder, &tenant->before);
    if (stalls.behind_prefetch)
        pf_prose_print(out, "    ", "%s",
                       "It waits on memory, not on the caches: prefetchers make most of its "
                       "misses, so the wait shows at L1 and L2.");
    print_range(out, "Slower than on local DRAM", &stalls.far_slowdown);
    print_range(out, "Slower if all on the slowest tier", &stalls.slowdown_if_far);
    print_far_waits(out, &stalls);
}

static void print_buffers(FILE *out, const char *name, const struct pf_buffers *buffers)
{
    char capacity[32] = "";

    if (!pf_known(buffers->parallelism) && !pf_known(buffers->queue_length))
        return;
    if (buffers->capacity)
        snprintf(capacity, sizeof(capacity), ", of %" PRIu32, buffers->capacity);
    pf_prose_print(out, "    ", "%s in use: %s while any is, %s over all cycles%s.%s%s", name,
                   pf_format_figure(buffers->parallelism, PF_UNIT_NUMBER).text,
                   pf_format_figure(buffers->queue_length, PF_UNIT_NUMBER).text, capacity,
                   buffers->across_slices ? " The ratio comes from different time slices." : "",
                   buffers->above_capacity ? " That is above capacity, so a counter is wrong."
                                           : "");
}

static void print_queues(FILE *out, const struct pf_scene *scene, const struct pf_row *row)
{
    struct pf_figure cells[PF_CLASS_COUNT + 1];
    struct pf_queues queues;

    pf_queues_get(scene, row, &queues);
    if (pf_known(queues.culprit.length)) {
        print_class_titles(out, "Queues: requests in flight", "all");
        for (size_t hop = 0; hop < PF_HOP_COUNT; hop++) {
            for (size_t c = 0; c < PF_CLASS_COUNT; c++)
                cells[c] = queues.length[c][hop];
            cells[PF_CLASS_COUNT] = queues.length_by_hop[hop];
            print_line(out, pf_hops[hop].title, cells, PF_CLASS_COUNT + 1, PF_UNIT_NUMBER);
        }
        pf_prose_print(out, "    ", "The longest queue: %s at %s.",
                       pf_classes[queues.culprit.request_class].title,
                       pf_hops[queues.culprit.hop].title);
    }
    print_buffers(out, "Fill buffers", &queues.l1);
    print_buffers(out, "L2 miss slots", &queues.l2);
}

void pf_report_print_row(FILE *out, const struct pf_findings *findings, const struct pf_row *row)
{
    const struct pf_scene *scene = &findings->scene;
    const struct pf_tenant *tenant = pf_findings_tenant(findings, row->entity);
    struct pf_figure metrics[PF_METRIC_COUNT];

    if (tenant && tenant->row != row)
        tenant = NULL;
    if (!tenant)
        pf_metrics_get(scene, row, metrics);
    print_counters(out, scene->snapshot->schema, row);
    print_metrics(out, tenant ? tenant->metrics : metrics);
    print_paths(out, scene, row);
    print_stalls(out, scene, row, tenant);
    print_queues(out, scene, row);
}
