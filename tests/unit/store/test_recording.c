/* Writing a recording and reading it back. */
#include "tests/unit/support/recording.h"
#include "tests/unit/support/unit.h"

static struct pf_schema *schema;
static struct pf_error error;

static void append_plain(struct pf_writer *writer, int64_t second)
{
    uint64_t seed = (uint64_t)second;

    recording_append(writer, recording_plain_snapshot(schema, second, 0, 3, &seed));
}

/* The second in which the next snapshot begins, or -1. */
static int64_t next_second(struct pf_source *source)
{
    struct pf_snapshot *snapshot = recording_next(source);
    int64_t second = snapshot ? (snapshot->begin_ns - RECORDING_START_NS) / PF_NS_PER_S : -1;

    pf_snapshot_free(snapshot);
    return second;
}

static void everything_survives_a_round_trip(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    uint64_t seed = 1;

    for (int64_t second = 0; second < 300; second++)
        recording_append(writer, recording_rich_snapshot(schema, second, &seed));
    recording_close(writer);
    assert_int_equal(recording_sql(*state, "SELECT count(*) FROM schemas"), 1);
    assert_int_equal(recording_sql(*state, "SELECT count(*) FROM entities"), 6);
    struct pf_source *source = recording_open(*state);

    seed = 1;
    for (int64_t second = 0; second < 300; second++) {
        struct pf_snapshot *want = recording_rich_snapshot(schema, second, &seed);
        struct pf_snapshot *got = recording_next(source);

        assert_same_snapshot(got, want);
        pf_snapshot_free(got);
        pf_snapshot_free(want);
    }
    assert_null(recording_next(source));
    pf_source_free(source);
}

static void a_schema_may_change_midway(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    struct pf_schema *wider = pf_schema_copy(schema);
    uint64_t seed = 2;

    pf_schema_add_signal(wider, PF_SIG_PAGE_FAULTS, "", false);
    struct pf_snapshot *wants[] = {recording_rich_snapshot(schema, 0, &seed),
                                   recording_rich_snapshot(wider, 1, &seed),
                                   recording_plain_snapshot(schema, 2, 0, 0, &seed)};
    struct pf_source *source = recording_open(*state);

    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(pf_writer_append(writer, wants[i], &error), 0);
        struct pf_snapshot *got = recording_next(source);

        assert_same_snapshot(got, wants[i]);
        pf_snapshot_free(got);
        pf_snapshot_free(wants[i]);
    }
    pf_source_free(source);
    recording_close(writer);
    pf_schema_unref(wider);
}

static void a_reader_follows_a_writer_across_a_restart(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    struct pf_source *source = recording_open(*state);
    int64_t begin_ns, end_ns;

    assert_true(pf_reader_is_recording(source));
    assert_int_equal(source->ops->range(source, &begin_ns, &end_ns, &error), -ENODATA);
    assert_int_equal(next_second(source), -1);
    append_plain(writer, 0);
    assert_int_equal(next_second(source), 0);
    assert_int_equal(next_second(source), -1);
    recording_close(writer);
    assert_false(pf_reader_is_recording(source));
    writer = recording_create(*state, "all", 0);
    append_plain(writer, 50);
    assert_int_equal(next_second(source), 50);
    assert_int_equal(source->ops->range(source, &begin_ns, &end_ns, &error), 0);
    assert_int_equal(begin_ns, RECORDING_START_NS);
    assert_int_equal(end_ns, RECORDING_START_NS + 51 * PF_NS_PER_S);
    pf_source_free(source);
    recording_close(writer);
}

static void late_labels_reach_earlier_snapshots_and_followers(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    struct pf_source *source = recording_open(*state);
    uint64_t seed = 3;
    struct pf_snapshot *first = recording_plain_snapshot(schema, 0, 10, 2, &seed);
    struct pf_row **rows = first->tables[PF_TABLE_CGROUPS].rows;

    assert_int_equal(pf_writer_append(writer, first, &error), 0);
    struct pf_snapshot *seen = recording_next(source);

    /* Neither cgroup has a row again. */
    pf_entity_set_label(rows[0]->entity, PF_LABEL_POD, "cart");
    append_plain(writer, 1);
    assert_int_equal(next_second(source), 1);
    assert_same_snapshot(seen, first);
    pf_entity_set_label(rows[1]->entity, PF_LABEL_POD, "at the last moment");
    pf_snapshot_free(seen);
    pf_source_free(source);
    recording_close(writer);

    /* A later run that has yet to name them leaves the names alone. */
    writer = recording_create(*state, "all", 0);
    recording_append(writer, recording_plain_snapshot(schema, 9, 10, 2, &seed));
    recording_close(writer);
    source = recording_open(*state);
    seen = recording_next(source);
    assert_same_snapshot(seen, first);
    pf_snapshot_free(seen);
    pf_snapshot_free(first);
    pf_source_free(source);
}

static int64_t second_after_seek(struct pf_source *source, double second)
{
    assert_int_equal(
        source->ops->seek(source, RECORDING_START_NS + (int64_t)(second * 1e9), &error), 0);
    return next_second(source);
}

static void seeking_goes_both_ways_and_over_gaps(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    struct pf_source *source = recording_open(*state);

    for (int64_t second = 0; second < 30; second += second == 9 ? 11 : 1)
        append_plain(writer, second);
    assert_int_equal(second_after_seek(source, 4.5), 4);
    assert_int_equal(second_after_seek(source, 4), 4);
    assert_int_equal(second_after_seek(source, -100), 0);
    assert_int_equal(second_after_seek(source, 12), 20);
    assert_int_equal(second_after_seek(source, 31.5), -1);
    append_plain(writer, 30);
    append_plain(writer, 31);
    assert_int_equal(next_second(source), 31);
    assert_int_equal(pf_reader_seek_back(source, RECORDING_START_NS + 20 * PF_NS_PER_S, 1, &error),
                     0);
    assert_int_equal(next_second(source), 9);
    assert_int_equal(pf_reader_seek_back(source, INT64_MAX, 3, &error), 0);
    assert_int_equal(next_second(source), 29);
    assert_int_equal(pf_reader_seek_back(source, INT64_MAX, 1000, &error), 0);
    assert_int_equal(next_second(source), 0);
    pf_source_free(source);
    recording_close(writer);
}

static bool is_c1(struct pf_entity *cgroup, void *calls)
{
    ++*(int *)calls;
    return strcmp(cgroup->name, "/c1") == 0;
}

static void a_filter_leaves_rows_out_and_is_asked_once(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    struct pf_source *source = recording_open(*state);
    uint64_t seed = 4;
    int calls = 0;

    for (int64_t second = 0; second < 3; second++)
        recording_append(writer, recording_rich_snapshot(schema, second, &seed));
    pf_reader_set_filter(source,
                         &(struct pf_reader_filter){.wants_cgroup = is_c1, .context = &calls});
    assert_int_equal(next_second(source), 0);
    struct pf_snapshot *got = recording_next(source);

    assert_int_equal(calls, 4);
    assert_int_equal(got->tables[PF_TABLE_CGROUPS].count, 1);
    assert_string_equal(got->tables[PF_TABLE_CGROUPS].rows[0]->entity->name, "/c1");
    assert_int_equal(got->tables[PF_TABLE_TASKS].count, 1); /* the one in no cgroup */
    assert_int_equal(got->tables[PF_TABLE_UNITS].count, 1);
    pf_snapshot_free(got);
    pf_reader_set_filter(source,
                         &(struct pf_reader_filter){.skip_tasks = true, .skip_units = true});
    got = recording_next(source);
    assert_int_equal(got->tables[PF_TABLE_CGROUPS].count, 4);
    assert_int_equal(got->tables[PF_TABLE_TASKS].count + got->tables[PF_TABLE_UNITS].count, 0);
    pf_snapshot_free(got);
    pf_source_free(source);
    recording_close(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        recording_test(everything_survives_a_round_trip),
        recording_test(a_schema_may_change_midway),
        recording_test(a_reader_follows_a_writer_across_a_restart),
        recording_test(late_labels_reach_earlier_snapshots_and_followers),
        recording_test(seeking_goes_both_ways_and_over_gaps),
        recording_test(a_filter_leaves_rows_out_and_is_asked_once),
    };

    schema = recording_rich_schema();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    pf_schema_unref(schema);
    return failed;
}
