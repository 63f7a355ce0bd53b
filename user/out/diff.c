#include "user/out/diff.h"

#include "analysis/array.h"
#include "analysis/group.h"
#include "user/out/heading.h"
#include "user/out/json.h"
#include "user/out/prose.h"
#include "user/out/sentence.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const enum pf_metric compared[] = {PF_METRIC_CPUS, PF_METRIC_CPI, PF_METRIC_MEMORY_BANDWIDTH,
                                          PF_METRIC_CXL_BANDWIDTH, PF_METRIC_PAGE_FAULTS};

static int compare_rows(const void *left, const void *right)
{
    const struct pf_diff_row *a = *(const struct pf_diff_row *const *)left;
    const struct pf_diff_row *b = *(const struct pf_diff_row *const *)right;
    double first = pf_known(a->slowdown) ? fabs(a->slowdown.value) : -1;
    double second = pf_known(b->slowdown) ? fabs(b->slowdown.value) : -1;

    return first != second ? (first < second) - (first > second)
                           : strcmp(a->entity->name, b->entity->name);
}

static void add_points(struct pf_sentence *words, const char *title, struct pf_figure share)
{
    if (pf_known(share) && fabs(share.value) >= 0.0005)
        pf_sentence_add(words, "%s%s %+.1f", *words->text ? ", " : "", title, share.value * 100);
}

static void print_metrics(FILE *out, const struct pf_diff *diff, const struct pf_diff_row *row)
{
    for (size_t i = 0; i < PF_LENGTH(compared); i++) {
        const struct pf_metric_info *info = &pf_metrics[compared[i]];
        struct pf_figure a = pf_metric_get(&diff->a, row->a, compared[i]);
        struct pf_figure b = pf_metric_get(&diff->b, row->b, compared[i]);

        if (pf_known(a) && pf_known(b) && (a.value != 0 || b.value != 0))
            fprintf(out, "  %-20s %12s -> %s\n", info->name, pf_format_figure(a, info->unit).text,
                    pf_format_figure(b, info->unit).text);
    }
}

static void print_row(FILE *out, const struct pf_diff *diff, const struct pf_diff_row *row)
{
    const char *title = pf_entity_title(row->entity);
    struct pf_sentence stages = {""};

    fputc('\n', out);
    if (!row->a || !row->b) {
        pf_prose_print(out, "", "%s: only in %s", title, row->a ? "A" : "B");
        return;
    }
    if (pf_known(row->slowdown))
        pf_prose_print(out, "", "%s: %s %s cycles in B", title,
                       PF_PERCENT(fabs(row->slowdown.value)),
                       row->slowdown.value < 0 ? "fewer" : "more");
    else
        pf_prose_print(out, "", "%s: cycles n/a, %s", title, row->slowdown.reason);
    for (size_t stage = 0; stage < PF_STAGE_COUNT; stage++)
        add_points(&stages, pf_stages[stage].title, row->by_stage[stage]);
    add_points(&stages, "other", row->other);
    if (*stages.text)
        pf_prose_print(out, "  points by stage: ", "%s", stages.text);
    print_metrics(out, diff, row);
}

int pf_diff_print(FILE *out, const struct pf_diff_report *report)
{
    const struct pf_diff *diff = report->diff;
    const struct pf_diff_row **order = calloc(diff->row_count + 1, sizeof(*order));
    size_t count = 0;

    if (!order)
        return -ENOMEM;
    for (size_t i = 0; i < diff->row_count; i++) {
        if (pf_group_passes(diff->rows[i].entity, report->filter))
            order[count++] = &diff->rows[i];
    }
    qsort(order, count, sizeof(*order), compare_rows);
    pf_heading_print(out, "A: ", diff->a.snapshot);
    pf_heading_print(out, "B: ", diff->b.snapshot);
    fputs(diff->by_totals ? "Two whole runs, compared by their totals.\n"
                          : "Cycles are compared per instruction.\n",
          out);
    for (size_t i = 0; i < count; i++)
        print_row(out, diff, order[i]);
    free(order);
    return 0;
}

static json_t *side_json(const struct pf_scene *scene, const struct pf_row *row)
{
    struct pf_figure metrics[PF_METRIC_COUNT];

    if (!row)
        return json_null();
    pf_metrics_get(scene, row, metrics);
    return json_pack("{s:o, s:o}", "counters", pf_json_counters(row, scene->snapshot->schema),
                     "metrics", pf_json_metrics(metrics));
}

static json_t *row_json(const struct pf_diff *diff, const struct pf_diff_row *row)
{
    json_t *stages = json_object();

    for (size_t stage = 0; stage < PF_STAGE_COUNT; stage++) {
        if (pf_known(row->by_stage[stage]))
            stages = pf_json_put(stages, pf_stages[stage].name,
                                 pf_json_number(row->by_stage[stage].value));
    }
    if (pf_known(row->other))
        stages = pf_json_put(stages, "other", pf_json_number(row->other.value));
    return pf_json_merge(
        pf_json_entity(row->entity),
        json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "slowdown", pf_json_number(row->slowdown.value),
                  "basis", pf_basis_names[row->slowdown.basis], "reason",
                  pf_json_text(row->slowdown.reason), "slowdown_by_stage", stages, "a",
                  side_json(&diff->a, row->a), "b", side_json(&diff->b, row->b)));
}

json_t *pf_diff_json(const struct pf_diff_report *report)
{
    const struct pf_diff *diff = report->diff;
    enum pf_origin a = diff->a.snapshot->schema->host.origin;
    enum pf_origin b = diff->b.snapshot->schema->host.origin;
    json_t *cgroups = json_array();

    for (size_t i = 0; i < diff->row_count; i++) {
        if (pf_group_passes(diff->rows[i].entity, report->filter))
            cgroups = pf_json_push(cgroups, row_json(diff, &diff->rows[i]));
    }
    /* The whole is simulated if either half is. */
    return json_pack("{s:i, s:s, s:o, s:o, s:s, s:o}", "schema", PF_JSON_SCHEMA, "source",
                     pf_origin_names[a > b ? a : b], "a",
                     pf_heading_json(diff->a.snapshot, report->start_ns[0]), "b",
                     pf_heading_json(diff->b.snapshot, report->start_ns[1]), "compared_by",
                     diff->by_totals ? "totals" : "instruction", "cgroups", cgroups);
}
