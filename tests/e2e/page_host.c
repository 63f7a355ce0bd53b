/*
 * Recordings for the tests of the web page, made from the simulator's `incident`.
 *
 *   page_host odd FILE               markup in names, and nothing recorded from +50s to +60s
 *   page_host plain FILE             only what a host with no PMU counts
 *   page_host brief FILE             20 minutes, of which the culprit runs for 20 s
 *   page_host day FILE COUNT SECONDS a day of COUNT containers, with a snapshot every SECONDS
 */
#include "tests/unit/support/noise.h"
#include "user/sim/sim.h"
#include "user/store/writer.h"

#include <stdio.h>

enum {
    PLAYED_S = 90,
    QUIET_S = 20 /* before the culprit starts */
};

#define START_NS (INT64_C(1767225600) * PF_NS_PER_S)

static struct pf_error error = {"out of memory"};
static struct pf_snapshot *played[PLAYED_S];
static struct pf_writer *writer;
static uint64_t seed = 1;

static void check(bool condition)
{
    if (!condition) {
        fprintf(stderr, "page_host: %s\n", error.text);
        exit(1);
    }
}

static void play(void)
{
    struct pf_sim_options options = {.seed = 1, .start_ns = START_NS, .end_s = PLAYED_S};
    struct pf_source *source;

    check(pf_sim_scenario_find("incident", &options.scenario, &error) == 0);
    check(pf_sim_open(&options, &source, &error) == 0);
    for (size_t i = 0; i < PLAYED_S; i++)
        check(source->ops->next(source, &played[i], &error) == 0 && played[i]);
    pf_source_free(source);
}

static void append_at(struct pf_snapshot *snapshot, int64_t second)
{
    snapshot->begin_ns = START_NS + second * PF_NS_PER_S;
    snapshot->end_ns = snapshot->begin_ns + (int64_t)snapshot->duration_ns;
    check(pf_writer_append(writer, snapshot, &error) == 0);
}

static void retitle(const char *word, const char *title)
{
    const struct pf_table *cgroups = &played[PLAYED_S - 1]->tables[PF_TABLE_CGROUPS];

    for (size_t i = 0; i < cgroups->count; i++) {
        if (strstr(pf_entity_title(cgroups->rows[i]->entity), word))
            check(pf_entity_set_label(cgroups->rows[i]->entity, PF_LABEL_TITLE, title) == 0);
    }
}

static void write_odd(void)
{
    retitle("checkout/app", "</script><b>");
    retitle("etl", "<img src=x>&amp;\"'<!--");
    retitle("proxy", "日本語\x1b[31m\xff");
    retitle("transcode", "a-name-that-goes-on-and-on/with_no_blank_at_which_a_line_could_break_"
                         "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef");
    strcpy(played[0]->schema->host.name, "</title><i>");
    for (int second = 0; second < PLAYED_S; second++) {
        if (second < 50 || second >= 60)
            append_at(played[second], second);
    }
}

static void write_plain(void)
{
    static const enum pf_signal kept[] = {PF_SIG_CPU_NS, PF_SIG_PAGE_FAULTS,
                                          PF_SIG_CONTEXT_SWITCHES, PF_SIG_RUN_QUEUE_NS};
    const struct pf_schema *full = played[0]->schema;
    struct pf_schema *schema = pf_schema_new(PF_ORIGIN_SIMULATED);

    check(schema && pf_schema_add_note(schema, PF_TOPIC_CORE, "this host has no PMU") == 0);
    schema->host = full->host;
    for (size_t i = 0; i < sizeof(kept) / sizeof(*kept); i++)
        check(pf_schema_add_signal(schema, kept[i], "", false) >= 0);
    for (int second = 0; second < PLAYED_S; second++) {
        const struct pf_table *cgroups = &played[second]->tables[PF_TABLE_CGROUPS];
        struct pf_snapshot *snapshot = pf_snapshot_new(schema, 0, PF_NS_PER_S);

        check(snapshot);
        for (size_t i = 0; i < cgroups->count; i++) {
            const struct pf_row *model = cgroups->rows[i];
            struct pf_row *row = pf_snapshot_add_row(snapshot, model->entity, model->span_ns);

            check(row);
            for (size_t k = 0; k < sizeof(kept) / sizeof(*kept); k++)
                row->counts[k] = model->counts[full->column_of[kept[k]]];
        }
        append_at(snapshot, second);
        pf_snapshot_free(snapshot);
    }
    pf_schema_unref(schema);
}

static void write_brief(void)
{
    for (int second = 0; second < 1200; second++) {
        bool is_loud = second >= 600 && second < 620;

        append_at(played[(is_loud ? QUIET_S : 0) + second % QUIET_S], second);
    }
}

/* The model's counts and times, multiplied by `scale`, with 5% of noise on each count. */
static void add_copy(struct pf_snapshot *snapshot, const struct pf_row *model,
                     struct pf_entity *entity, double scale)
{
    uint64_t span_ns = (uint64_t)((double)model->span_ns * scale) + 1, total;
    struct pf_row *row = pf_snapshot_add_row(snapshot, entity, span_ns);

    check(row);
    for (int i = 0; i < (int)snapshot->schema->columns[PF_SCOPE_CORE].count; i++) {
        if (pf_row_total(model, i, &total))
            pf_row_set_exact(row, i,
                             (uint64_t)((double)total * scale * exp(0.05 * noise_normal(&seed))));
    }
    for (size_t i = 0; i < model->fact_count; i++) {
        struct pf_fact fact = model->facts[i];

        fact.value = (uint64_t)((double)fact.value * scale / (double)snapshot->duration_ns * 1e9);
        if (fact.kind == PF_FACT_NODE_BYTES)
            check(pf_row_add_fact(row, fact) == 0);
    }
}

/* Each is a small copy of a service, with a daily cycle and 20% of noise on its load. */
static void write_day(size_t count, int64_t interval_s)
{
    struct pf_entity **entities = calloc(count, sizeof(*entities));
    const struct pf_table *last = &played[PLAYED_S - 1]->tables[PF_TABLE_CGROUPS];
    size_t services = played[0]->tables[PF_TABLE_CGROUPS].count, culprit = 0;
    char path[128];

    check(entities);
    for (size_t i = 0; i < count; i++) {
        snprintf(path, sizeof(path), "/system.slice/service-%zu-%016llx.scope", i,
                 (unsigned long long)unit_random(&seed));
        check((entities[i] = pf_entity_new_cgroup(path)));
    }
    while (!strstr(pf_entity_title(last->rows[culprit]->entity), "etl"))
        culprit++;
    for (int64_t second = 0; second < 86400; second += interval_s) {
        bool is_loud = second % (6 * 3600) / 1800 == 5;
        const struct pf_snapshot *model =
            played[(is_loud ? 2 * QUIET_S : 0) + unit_random_below(&seed, QUIET_S)];
        struct pf_row *const *rows = model->tables[PF_TABLE_CGROUPS].rows;
        struct pf_snapshot *snapshot = pf_snapshot_new(model->schema, 0, interval_s * PF_NS_PER_S);

        check(snapshot);
        if (is_loud)
            add_copy(snapshot, rows[culprit], rows[culprit]->entity, (double)interval_s);
        for (size_t i = 1; i < count; i++) {
            double load = exp(0.2 * noise_normal(&seed) + 0.3 * sin((double)second / 13751 + i));
            size_t service = i % services + (is_loud && i % services >= culprit);

            add_copy(snapshot, rows[service], entities[i], load * interval_s * services / count);
        }
        append_at(snapshot, second);
        pf_snapshot_free(snapshot);
    }
    for (size_t i = 0; i < count; i++)
        pf_entity_unref(entities[i]);
    free(entities);
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 5) {
        fputs("usage: page_host odd|plain|brief FILE | day FILE COUNT SECONDS\n", stderr);
        return 2;
    }
    play();
    check(pf_writer_open(argv[2], &(struct pf_writer_options){0}, &writer, &error) == 0);
    if (argc == 5)
        write_day(strtoul(argv[3], NULL, 10), strtol(argv[4], NULL, 10));
    else if (strcmp(argv[1], "odd") == 0)
        write_odd();
    else if (strcmp(argv[1], "plain") == 0)
        write_plain();
    else
        write_brief();
    check(pf_writer_close(writer, &error) == 0);
    return 0;
}
