#include "user/tui/reel.h"

#include <stdlib.h>
#include <string.h>

enum {
    SPARED_FRAMES = 3, /* stay whatever their size */

    /* A jump first reads so many snapshots, as a baseline, or fewer if they are large. */
    MAX_BASELINE = PF_TRACE_MOMENTS,
    MIN_BASELINE = 10,
    BASELINE_BYTES = 256 << 20,

    MAX_READ_AHEAD = 300 /* snapshots in one jump, where the source cannot seek */
};

struct pf_reel *pf_reel_new(const struct pf_top_input *input, enum pf_by by, size_t budget_bytes)
{
    struct pf_reel *reel = calloc(1, sizeof(*reel));

    if (!reel)
        return NULL;
    reel->input = *input;
    reel->budget_bytes = budget_bytes;
    reel->analyzer = pf_analyzer_new();
    reel->grouper = by == PF_BY_CGROUP ? NULL : pf_grouper_new(by);
    if (!reel->analyzer || (by != PF_BY_CGROUP && !reel->grouper)) {
        pf_reel_free(reel);
        return NULL;
    }
    return reel;
}

static void release_frame(struct pf_frame *frame)
{
    pf_findings_free(frame->findings);
    pf_snapshot_free(frame->grouped);
    pf_snapshot_free(frame->raw);
}

static void drop_frame(struct pf_reel *reel, size_t at)
{
    release_frame(&reel->frames[at]);
    memmove(reel->frames + at, reel->frames + at + 1, (--reel->count - at) * sizeof(*reel->frames));
    if (reel->shown > at)
        reel->shown--;
}

static void forget_all(struct pf_reel *reel)
{
    reel->shown = 0;
    while (reel->count)
        drop_frame(reel, reel->count - 1);
    pf_trace_clear(&reel->trace);
    pf_analyzer_free(reel->analyzer);
}

void pf_reel_free(struct pf_reel *reel)
{
    if (!reel)
        return;
    forget_all(reel);
    pf_grouper_free(reel->grouper);
    free(reel);
}

const struct pf_frame *pf_reel_shown(const struct pf_reel *reel)
{
    return reel->count ? &reel->frames[reel->shown] : NULL;
}

int64_t pf_reel_start_ns(const struct pf_reel *reel)
{
    struct pf_source *source = reel->input.source;
    struct pf_error ignored;
    int64_t begin_ns, end_ns;

    if (source->ops->range && source->ops->range(source, &begin_ns, &end_ns, &ignored) == 0)
        return begin_ns;
    return reel->first_ns;
}

static size_t table_bytes(const struct pf_snapshot *snapshot, enum pf_table_id id)
{
    size_t bytes = 0;

    for (size_t i = 0; snapshot && i < snapshot->tables[id].count; i++)
        bytes += sizeof(struct pf_row) +
                 snapshot->schema->columns[pf_table_scope(id)].count * sizeof(struct pf_count) +
                 snapshot->tables[id].rows[i]->fact_capacity * sizeof(struct pf_fact);
    return bytes;
}

static size_t bytes_without_tasks(const struct pf_snapshot *snapshot)
{
    return table_bytes(snapshot, PF_TABLE_CGROUPS) + table_bytes(snapshot, PF_TABLE_UNITS);
}

static void weigh(struct pf_frame *frame)
{
    frame->bytes = sizeof(*frame->findings) + bytes_without_tasks(frame->raw) +
                   bytes_without_tasks(frame->grouped) +
                   frame->findings->tenant_count * sizeof(struct pf_tenant) +
                   frame->findings->pair_count * sizeof(struct pf_pair);
    frame->task_bytes =
        table_bytes(frame->raw, PF_TABLE_TASKS) + table_bytes(frame->grouped, PF_TABLE_TASKS);
}

static void swap_tasks(struct pf_snapshot *a, struct pf_snapshot *b)
{
    struct pf_table tasks = a->tables[PF_TABLE_TASKS];

    a->tables[PF_TABLE_TASKS] = b->tables[PF_TABLE_TASKS];
    b->tables[PF_TABLE_TASKS] = tasks;
}

static void drop_tasks(struct pf_snapshot *snapshot)
{
    struct pf_snapshot *bin = snapshot ? pf_snapshot_new(snapshot->schema, 0, 0) : NULL;

    if (bin)
        swap_tasks(snapshot, bin);
    pf_snapshot_free(bin);
}

static bool spares_tasks(const struct pf_reel *reel, size_t at)
{
    return at + 1 == reel->count || (at + 1 >= reel->shown && at <= reel->shown + 1);
}

static void keep_to_budget(struct pf_reel *reel)
{
    size_t bytes = 0;

    for (size_t i = 0; i < reel->count; i++)
        bytes += reel->frames[i].bytes + (spares_tasks(reel, i) ? 0 : reel->frames[i].task_bytes);
    for (size_t i = 0; i < reel->count && bytes > reel->budget_bytes; i++) {
        struct pf_frame *frame = &reel->frames[i];

        if (spares_tasks(reel, i) || frame->task_bytes == 0)
            continue;
        drop_tasks(frame->raw);
        drop_tasks(frame->grouped);
        bytes -= frame->task_bytes;
        frame->task_bytes = 0;
        frame->lost_tasks = true;
    }
    while (reel->count > PF_REEL_FRAMES ||
           (bytes > reel->budget_bytes && reel->count > SPARED_FRAMES)) {
        size_t oldest = reel->shown == 0;

        bytes -= reel->frames[oldest].bytes;
        drop_frame(reel, oldest);
    }
}

static int analyse(struct pf_reel *reel, struct pf_frame *frame)
{
    if (reel->grouper && !(frame->grouped = pf_grouper_apply(reel->grouper, frame->raw)))
        return -ENOMEM;

    const struct pf_snapshot *window = frame->grouped ? frame->grouped : frame->raw;

    if (pf_analyzer_feed(reel->analyzer, window) < 0)
        return -ENOMEM;
    frame->findings = pf_findings_new(reel->analyzer, window);
    return frame->findings ? pf_trace_add(&reel->trace, frame->findings) : -ENOMEM;
}

static int read_sound(struct pf_reel *reel, struct pf_snapshot **snapshot, struct pf_error *error)
{
    struct pf_source *source = reel->input.source;
    int status;

    while ((status = source->ops->next(source, snapshot, error)) == -EBADMSG)
        reel->damaged++;
    return status < 0 ? status : *snapshot != NULL;
}

int pf_reel_read(struct pf_reel *reel, struct pf_error *error)
{
    struct pf_frame frame = {0};
    int status = read_sound(reel, &frame.raw, error);

    if (status <= 0)
        return status;
    for (size_t tier = 0; reel->input.tiers && tier < PF_TIER_COUNT; tier++)
        pf_speed_adopt(&frame.raw->schema->host.tiers[tier], &reel->input.tiers[tier]);
    if (analyse(reel, &frame) < 0) {
        release_frame(&frame);
        return pf_fail_memory(error);
    }
    if (reel->serial == 0)
        reel->first_ns = frame.raw->begin_ns;
    frame.serial = ++reel->serial;
    frame.lost_tasks = reel->skips_tasks;
    weigh(&frame);
    reel->frames[reel->count++] = frame;
    keep_to_budget(reel);
    return 1;
}

int pf_reel_forward(struct pf_reel *reel, struct pf_error *error)
{
    if (reel->shown + 1 >= reel->count) {
        int status = reel->input.pace == PF_TOP_LIVE ? 0 : pf_reel_read(reel, error);

        if (status <= 0 || reel->count == 1)
            return status;
    }
    reel->shown++;
    return 1;
}

static int64_t end_of(const struct pf_reel *reel, size_t at)
{
    return reel->frames[at].raw->end_ns;
}

static int walk_to(struct pf_reel *reel, int64_t time_ns, uint64_t max_reads,
                   struct pf_error *error)
{
    uint64_t serial = reel->serial;
    int status = 1;

    while (status > 0 && reel->serial - serial < max_reads) {
        if (reel->count > 0 && end_of(reel, reel->shown) >= time_ns)
            break;
        status = pf_reel_forward(reel, error);
    }
    while (reel->shown > 0 && end_of(reel, reel->shown) > time_ns)
        reel->shown--;
    return status < 0 ? status : reel->count > 0;
}

static int size_baseline(struct pf_reel *reel, int64_t time_ns, size_t *count,
                         struct pf_error *error)
{
    struct pf_snapshot *sample = NULL;
    int status = reel->input.seek_back(reel->input.source, time_ns, 1, error);

    if (status == 0)
        status = read_sound(reel, &sample, error);
    *count = MIN_BASELINE + BASELINE_BYTES / (bytes_without_tasks(sample) + 1);
    if (*count > MAX_BASELINE)
        *count = MAX_BASELINE;
    pf_snapshot_free(sample);
    return status < 0 ? status : 0;
}

static int read_up_to(struct pf_reel *reel, int64_t time_ns, struct pf_error *error)
{
    uint64_t serial = reel->serial;
    size_t baseline;
    int status = size_baseline(reel, time_ns, &baseline, error);

    if (status == 0)
        status = reel->input.seek_back(reel->input.source, time_ns, baseline, error);
    if (status < 0)
        return status;
    forget_all(reel);
    reel->analyzer = pf_analyzer_new();
    status = reel->analyzer ? walk_to(reel, time_ns, UINT64_MAX, error) : pf_fail_memory(error);

    /* Unless the recording starts with them, the first frames were judged on too short a past. */
    if (reel->serial - serial >= baseline)
        while (reel->shown > 0 && reel->frames[0].serial - serial <= baseline / 2)
            drop_frame(reel, 0);
    return status;
}

static int reload(struct pf_reel *reel, int64_t time_ns, struct pf_error *error)
{
    reel->input.skip_tasks(reel->input.source, reel->skips_tasks = true);

    int status = read_up_to(reel, time_ns, error);

    reel->input.skip_tasks(reel->input.source, reel->skips_tasks = false);
    return status;
}

/* A recorder may have rolled the snapshot up since, and then its tasks stay lost. */
static int take_tasks(struct pf_reel *reel, struct pf_frame *frame, struct pf_snapshot *again)
{
    if (!again || again->begin_ns != frame->raw->begin_ns || again->end_ns != frame->raw->end_ns ||
        again->schema->columns[PF_SCOPE_CORE].count !=
            frame->raw->schema->columns[PF_SCOPE_CORE].count ||
        again->tables[PF_TABLE_TASKS].count == 0)
        return 0;
    if (frame->grouped) {
        struct pf_snapshot *grouped = pf_grouper_apply(reel->grouper, again);

        if (!grouped)
            return -ENOMEM;
        swap_tasks(frame->grouped, grouped);
        pf_snapshot_free(grouped);
    }
    swap_tasks(frame->raw, again);
    frame->serial = ++reel->serial;
    weigh(frame);
    return 0;
}

static int restore_tasks(struct pf_reel *reel, size_t at, struct pf_error *error)
{
    if (at >= reel->count || !reel->frames[at].lost_tasks || !reel->input.seek_back)
        return 0;

    struct pf_source *source = reel->input.source;
    struct pf_snapshot *again = NULL;
    int status = reel->input.seek_back(source, end_of(reel, at), 1, error);

    reel->frames[at].lost_tasks = false;
    if (status == 0)
        status = source->ops->next(source, &again, error);
    if (status == 0 && take_tasks(reel, &reel->frames[at], again) < 0)
        status = pf_fail_memory(error);
    pf_snapshot_free(again);
    if (status == 0 || status == -EBADMSG)
        status = source->ops->seek(source, end_of(reel, reel->count - 1), error);
    keep_to_budget(reel);
    return status < 0 ? status : 1;
}

int pf_reel_complete(struct pf_reel *reel, struct pf_error *error)
{
    return restore_tasks(reel, reel->shown, error);
}

int pf_reel_prepare(struct pf_reel *reel, struct pf_error *error)
{
    if (!reel->input.seek_back)
        return 0;
    if (reel->shown + 1 == reel->count && reel->input.pace == PF_TOP_REPLAY) {
        int status = pf_reel_read(reel, error);

        if (status != 0)
            return status;
    }

    int status = restore_tasks(reel, reel->shown + 1, error);

    return status != 0 || reel->shown == 0 ? status : restore_tasks(reel, reel->shown - 1, error);
}

/* Whether reading on from the newest frame gets there about as soon as seeking would. */
static bool is_near(const struct pf_reel *reel, int64_t time_ns)
{
    if (reel->count == 0 || time_ns < end_of(reel, 0))
        return false;

    const struct pf_snapshot *last = reel->frames[reel->count - 1].raw;

    return time_ns <= last->end_ns ||
           (uint64_t)(time_ns - last->end_ns) / MIN_BASELINE <= last->duration_ns;
}

int pf_reel_go_to(struct pf_reel *reel, int64_t time_ns, struct pf_error *error)
{
    if (reel->input.seek_back && !is_near(reel, time_ns))
        return reload(reel, time_ns, error);
    return walk_to(reel, time_ns, MAX_READ_AHEAD, error);
}

int pf_reel_back(struct pf_reel *reel, struct pf_error *error)
{
    if (reel->count == 0)
        return 0;

    int64_t end_ns = end_of(reel, reel->shown);

    if (reel->shown > 0) {
        reel->shown--;
        return 1;
    }

    int status = pf_reel_go_to(reel, end_ns - 1, error);

    return status <= 0 ? status : end_of(reel, reel->shown) < end_ns;
}

int pf_reel_start(struct pf_reel *reel, struct pf_error *error)
{
    int64_t begin_ns = reel->input.begin_ns;
    int status;

    if (reel->input.pace == PF_TOP_FOLLOW && begin_ns == 0)
        return pf_reel_go_to(reel, INT64_MAX, error);
    if (begin_ns == 0)
        return pf_reel_forward(reel, error);
    status = reel->input.seek_back ? reload(reel, begin_ns, error)
                                   : walk_to(reel, begin_ns, UINT64_MAX, error);
    if (status > 0 && end_of(reel, reel->shown) <= begin_ns)
        status = pf_reel_forward(reel, error);
    return status;
}
