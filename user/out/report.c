/* `report` as text: the verdict, the tiers, the pairs and the tables of rows. */
#include "user/out/report.h"

#include "analysis/array.h"
#include "analysis/group.h"
#include "user/out/functions.h"
#include "user/out/heading.h"
#include "user/out/prose.h"
#include "user/out/sentence.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool pf_report_shows_pair(const struct pf_report *report, const struct pf_pair *pair)
{
    return pf_group_passes(pair->victim->row->entity, report->filter) ||
           pf_group_passes(pair->culprit->row->entity, report->filter);
}

static int print_verdict(FILE *out, const struct pf_findings *findings,
                         const struct pf_tenant *tenant)
{
    struct pf_verdict verdict;
    int status = pf_verdict_get(findings, tenant, &verdict);

    pf_prose_print(out, verdict.tenant ? "! " : "", "%s", verdict.headline.text);
    if (*verdict.cause.text)
        pf_prose_print(out, "  ", "%s", verdict.cause.text);
    if (*verdict.advice.text)
        pf_prose_print(out, "  ", "%s", verdict.advice.text);
    return status;
}

static void print_tiers(FILE *out, const struct pf_scene *scene)
{
    static const char line[] = "%-12s%12s%12s%7s%7s%10s  %s\n";
    bool any = false;

    for (enum pf_tier id = 0; id < PF_TIER_COUNT; id++) {
        const struct pf_tier_state *tier = &scene->tiers[id];
        struct pf_sentence idle = {""};

        if (!tier->present || !(pf_known(tier->read_bytes_per_s) || pf_known(tier->latency_ns)))
            continue;
        if (!any)
            fprintf(out, line, "\nTIER        ", "READ", "WRITE", "USED", "QUEUE", "LATENCY",
                    "WHEN IDLE");
        any = true;
        if (tier->idle.latency_from)
            pf_sentence_add(&idle, "%s %s", pf_format_value(tier->idle.latency_ns, PF_UNIT_NS).text,
                            pf_provenance_names[tier->idle.latency_from]);
        fprintf(out, line, pf_tier_words(id),
                pf_format_figure(tier->read_bytes_per_s, PF_UNIT_BYTES_PER_S).text,
                pf_format_figure(tier->write_bytes_per_s, PF_UNIT_BYTES_PER_S).text,
                pf_format_figure(tier->utilization, PF_UNIT_FRACTION).text,
                pf_format_figure(tier->queue_length, PF_UNIT_NUMBER).text,
                pf_format_figure(tier->latency_ns, PF_UNIT_NS).text,
                *idle.text ? idle.text : "n/a");
        if (pf_known(tier->core_read_bytes_per_s) && pf_known(tier->uncore_read_bytes_per_s))
            fprintf(out, "  reads: %s by the cores' sum, %s by the uncore\n",
                    pf_format_figure(tier->core_read_bytes_per_s, PF_UNIT_BYTES_PER_S).text,
                    pf_format_figure(tier->uncore_read_bytes_per_s, PF_UNIT_BYTES_PER_S).text);
    }
}

static bool has_room(const struct pf_report *report, size_t shown)
{
    return report->limit == 0 || shown < report->limit;
}

static void print_rest(FILE *out, const struct pf_report *report, size_t count)
{
    if (report->limit && count > report->limit)
        fprintf(out, "(and %zu more; --limit 0 shows all)\n", count - report->limit);
}

static void print_harm(FILE *out, const struct pf_host *host, const struct pf_tenant *tenant,
                       const struct pf_pair *pair)
{
    static const char *const causes[PF_CAUSE_COUNT] = {
        [PF_CAUSE_NEIGHBOUR] = "(many neighbours)",
        [PF_CAUSE_OWN_PAGES] = "(its pages moved)",
        [PF_CAUSE_OWN_PHASE] = "(it changed phase)",
        [PF_CAUSE_FAR_MEMORY] = "(its far pages)",
        [PF_CAUSE_RUN_QUEUE] = "(waits for a CPU)",
        [PF_CAUSE_THROTTLED] = "(its CPU limit)",
        [PF_CAUSE_UNKNOWN] = "(unknown)",
    };
    int64_t since_ns = pair ? pair->since_ns : tenant->since_ns;

    pf_prose_print_name(out, pf_entity_title(tenant->row->entity), 23);
    fputc(' ', out);
    pf_prose_print_name(
        out, pair ? pf_entity_title(pair->culprit->row->entity) : causes[tenant->cause], 23);
    fprintf(out, " %6s %-7s %-10s %s\n",
            pf_format_figure(pair ? pair->slowdown : tenant->slowdown, PF_UNIT_FRACTION).text,
            pf_stages[pair ? pair->stage : tenant->stage].title,
            since_ns == PF_NO_TIME ? "the start" : pf_format_clock(host, since_ns).text,
            pair ? pf_confidence_names[pair->confidence] : "-");
}

static void print_harms(FILE *out, const struct pf_report *report)
{
    const struct pf_findings *findings = report->findings;
    size_t shown = 0;

    /* The pairs, and then the tenants that are slow for another reason. */
    for (size_t i = 0; i < findings->pair_count + findings->slowed_count; i++) {
        const struct pf_pair *pair = i < findings->pair_count ? &findings->pairs[i] : NULL;
        const struct pf_tenant *tenant =
            pair ? pair->victim : findings->slowed[i - findings->pair_count];
        bool has_pairs = tenant->cause == PF_CAUSE_NEIGHBOUR && tenant->pair_count > 0;

        if (pair ? !pf_report_shows_pair(report, pair)
                 : has_pairs || !pf_group_passes(tenant->row->entity, report->filter))
            continue;
        if (shown == 0)
            fprintf(out, "\n%-23s %-23s %6s %-7s %-10s %s\n", "SLOWED", "BY", "SLOWER", "STAGE",
                    "SINCE", "SURE");
        if (has_room(report, shown++))
            print_harm(out, &findings->scene.snapshot->schema->host, tenant, pair);
    }
    print_rest(out, report, shown);
}

/* In order of interest; a table shows the first that have data. */
static const enum pf_metric wanted_columns[] = {
    PF_METRIC_CPUS,          PF_METRIC_CPI,
    PF_METRIC_STALL,         PF_METRIC_FAR_SLOWDOWN,
    PF_METRIC_CXL_BANDWIDTH, PF_METRIC_MEMORY_BANDWIDTH,
    PF_METRIC_PAGE_FAULTS,   PF_METRIC_CONTEXT_SWITCHES,
    PF_METRIC_RUN_QUEUE,     PF_METRIC_THROTTLED,
    PF_METRIC_LLC_MPKI,      PF_METRIC_DRAM_RESIDENT,
};

enum {
    MOST_COLUMNS = 6,
    COLUMN_WIDTH = 8
};

struct line {
    const struct pf_row *row;
    double harm; /* suffered or done, in CPUs */
};

struct listing {
    struct line *lines;
    size_t count;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;

    if (a->harm != b->harm)
        return a->harm < b->harm ? 1 : -1;
    if (a->row->span_ns != b->row->span_ns)
        return a->row->span_ns < b->row->span_ns ? 1 : -1;
    return strcmp(a->row->entity->name, b->row->entity->name);
}

static double harm_of(const struct pf_tenant *tenant)
{
    double slowdown = pf_value_or(tenant->slowdown, 0);

    return pf_value_or(tenant->metrics[PF_METRIC_HARM], 0) +
           pf_value_or(tenant->metrics[PF_METRIC_CPUS], 1) * slowdown / (1 + slowdown);
}

static int list_rows(const struct pf_report *report, enum pf_table_id id, struct listing *listing)
{
    const struct pf_table *table = &report->findings->scene.snapshot->tables[id];

    listing->lines = calloc(table->count + 1, sizeof(*listing->lines));
    if (!listing->lines)
        return -ENOMEM;
    for (size_t i = 0; i < table->count; i++) {
        if (pf_group_passes(table->rows[i]->entity, report->filter))
            listing->lines[listing->count++] =
                (struct line){table->rows[i],
                              id == PF_TABLE_CGROUPS ? harm_of(&report->findings->tenants[i]) : 0};
    }
    qsort(listing->lines, listing->count, sizeof(*listing->lines), compare_lines);
    return 0;
}

static size_t choose_columns(const struct pf_report *report, const struct listing *listing,
                             enum pf_metric columns[MOST_COLUMNS])
{
    size_t count = 0;

    for (size_t c = 0; c < PF_LENGTH(wanted_columns) && count < MOST_COLUMNS; c++) {
        for (size_t i = 0; i < listing->count && has_room(report, i); i++) {
            if (pf_known(pf_metric_get(&report->findings->scene, listing->lines[i].row,
                                       wanted_columns[c]))) {
                columns[count++] = wanted_columns[c];
                break;
            }
        }
    }
    return count;
}

static struct pf_sentence row_title(const struct pf_entity *entity)
{
    struct pf_sentence title = {""};

    if (entity->kind == PF_ENTITY_TASK && entity->id)
        pf_sentence_add(&title, "%s %d", entity->name, entity->id);
    else if (entity->parent)
        pf_sentence_add(&title, "%s %s", entity->name, pf_entity_title(entity->parent));
    else
        pf_sentence_add(&title, "%s", pf_entity_title(entity));
    return title;
}

static void print_table(FILE *out, const struct pf_report *report, const char *caption,
                        const struct listing *listing)
{
    enum pf_metric columns[MOST_COLUMNS];
    size_t count = choose_columns(report, listing, columns);
    size_t name_width = PF_PAGE_COLUMNS - count * COLUMN_WIDTH;

    if (listing->count == 0 || count == 0)
        return;
    fprintf(out, "\n%-*s", (int)name_width, caption);
    for (size_t c = 0; c < count; c++)
        fprintf(out, "%*s", COLUMN_WIDTH, pf_metrics[columns[c]].title);
    fputc('\n', out);
    for (size_t i = 0; i < listing->count && has_room(report, i); i++) {
        const struct pf_row *row = listing->lines[i].row;

        pf_prose_print_name(out, row_title(row->entity).text, name_width);
        for (size_t c = 0; c < count; c++)
            fprintf(out, "%*s", COLUMN_WIDTH,
                    pf_format_cell(pf_metric_get(&report->findings->scene, row, columns[c]),
                                   pf_metrics[columns[c]].unit)
                        .text);
        fputc('\n', out);
    }
    print_rest(out, report, listing->count);
}

static void print_details(FILE *out, const struct pf_report *report, const struct listing *listing)
{
    for (size_t i = 0; i < listing->count && i < report->details; i++) {
        const struct pf_row *row = listing->lines[i].row;

        fputc('\n', out);
        pf_prose_print(out, "== ", "%s", row_title(row->entity).text);
        pf_report_print_row(out, report->findings, row);
    }
}

static void print_units(FILE *out, const struct pf_snapshot *snapshot)
{
    const struct pf_columns *columns = &snapshot->schema->columns[PF_SCOPE_UNCORE];
    const struct pf_table *units = &snapshot->tables[PF_TABLE_UNITS];

    if (units->count > 0)
        fputs("\nUncore counters, over all units; they belong to no task\n", out);
    for (size_t c = 0; c < columns->count && units->count > 0; c++) {
        uint64_t sum = 0, total;
        bool counted = false;

        for (size_t i = 0; i < units->count; i++) {
            if (pf_row_total(units->rows[i], (int)c, &total)) {
                sum = pf_add_capped(sum, total);
                counted = true;
            }
        }
        pf_report_print_counter(out, columns->items[c].name, counted ? &sum : NULL, 1);
    }
}

int pf_report_print(FILE *out, const struct pf_report *report)
{
    const struct pf_snapshot *snapshot = report->findings->scene.snapshot;
    struct listing cgroups = {0}, tasks = {0};
    int status = list_rows(report, PF_TABLE_CGROUPS, &cgroups);

    if (status == 0 && report->tasks)
        status = list_rows(report, PF_TABLE_TASKS, &tasks);
    if (status == 0) {
        pf_heading_print(out, "", snapshot);
        fputc('\n', out);
        status = print_verdict(out, report->findings,
                               pf_verdict_subject(report->findings, report->filter));
    }
    if (status == 0) {
        print_tiers(out, &report->findings->scene);
        print_harms(out, report);
        print_table(out, report, "NAME", &cgroups);
        print_table(out, report, "TASK", &tasks);
        print_details(out, report, report->tasks ? &tasks : &cgroups);
        if (report->details > 0)
            print_units(out, snapshot);
        status = pf_functions_print_loads(out, snapshot, report->filter);
    }
    free(cgroups.lines);
    free(tasks.lines);
    return status;
}
