/* Kills, full disks, damage, and files that are not what they should be. */
#include "tests/unit/support/recording.h"
#include "tests/unit/support/unit.h"
#include "user/store/format.h"

#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHORT_PLAN "2s,2s:1h"

enum {
    LIFE_SECONDS = 8
};

static struct pf_schema *schema;
static struct pf_error error;

/* SQLite's writes go through here. Once `writes_left` is used up they kill, or find no room. */
static long writes_left = -1;
static bool kills;

static ssize_t faulty_write(int fd, const void *data, size_t size, off_t offset)
{
    if (writes_left != 0) {
        writes_left -= writes_left > 0;
        return pwrite(fd, data, size, offset);
    }
    if (kills)
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

static int append_second(struct pf_writer *writer, int64_t second)
{
    uint64_t seed = (uint64_t)second;
    struct pf_snapshot *snapshot = recording_plain_snapshot(schema, second, 0, 3, &seed);
    int status = pf_writer_append(writer, snapshot, &error);

    pf_snapshot_free(snapshot);
    return status;
}

static int64_t seconds_held(const char *path)
{
    struct pf_source *source;
    struct pf_snapshot *snapshot;
    uint64_t duration_ns = 0;
    int status = pf_reader_open(path, &source, &error);

    if (status == -ENODATA)
        return 0;
    if (status < 0)
        fail_msg("%s", error.text);
    while ((snapshot = recording_next(source))) {
        duration_ns += snapshot->duration_ns;
        pf_snapshot_free(snapshot);
    }
    pf_source_free(source);
    return (int64_t)duration_ns / PF_NS_PER_S;
}

static void make(const char *path, int64_t seconds)
{
    struct pf_writer *writer = recording_create(path, "all", 0);

    for (int64_t second = 0; second < seconds; second++)
        assert_int_equal(append_second(writer, second), 0);
    recording_close(writer);
}

static void live_and_count(const char *path, volatile int64_t *saved)
{
    struct pf_writer *writer = recording_create(path, SHORT_PLAN, 0);

    while (*saved < LIFE_SECONDS && append_second(writer, *saved) == 0)
        ++*saved;
    _exit(pf_writer_close(writer, &error) < 0);
}

/* The life has the file's creation, appends, roll-ups, checkpoints and its close. */
static void a_kill_at_any_write_loses_nothing_that_was_saved(void **state)
{
    volatile int64_t *saved =
        mmap(NULL, sizeof(*saved), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    long moment = 0;
    int status;

    do {
        unlink(*state);
        *saved = 0;
        pid_t child = fork();

        if (child == 0) {
            kills = true;
            writes_left = moment;
            live_and_count(*state, saved);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
        int64_t held = seconds_held(*state);

        assert_in_range(held, *saved, *saved + 1);
        struct pf_writer *writer = recording_create(*state, SHORT_PLAN, 0);

        assert_int_equal(append_second(writer, 100), 0);
        recording_close(writer);
        assert_int_equal(seconds_held(*state), held + 1);
        moment++;
    } while (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    assert_int_equal(status, 0);
    assert_true(moment > 100);
    print_message("killed at each of %ld writes\n", moment - 1);
}

static void a_full_disk_costs_only_the_snapshots_that_met_it(void **state)
{
    struct pf_writer *writer = recording_create(*state, SHORT_PLAN, PF_RETENTION_MIN_BYTES);
    int64_t saved = 0, refused = 0;
    uint64_t seed = 5;

    for (int64_t second = 0; second < 400; second++) {
        writes_left = unit_random_below(&seed, 2) ? -1 : (long)unit_random_below(&seed, 60);
        int status = append_second(writer, second);

        if (status < 0) {
            assert_int_equal(status, -ENOSPC);
            assert_contains(error.text, "no room to write");
        }
        saved += status == 0;
        refused += status < 0;
    }
    writes_left = 0;
    assert_int_equal(pf_writer_close(writer, &error), -ENOSPC);
    writes_left = -1;
    assert_true(refused > 20 && saved > 200);
    assert_int_equal(seconds_held(*state), saved);
}

static int try_to_write(const char *path, enum pf_write_mode mode)
{
    struct pf_writer *writer;
    int status = pf_writer_open(path, &(struct pf_writer_options){.mode = mode}, &writer, &error);

    pf_writer_discard(writer);
    return status;
}

static int try_to_read(const char *path)
{
    struct pf_source *source;
    int status = pf_reader_open(path, &source, &error);

    pf_source_free(source);
    return status;
}

static void a_full_disk_at_the_start_leaves_no_file(void **state)
{
    for (long writes = 0; writes < 12; writes++) {
        writes_left = writes;
        int status = try_to_write(*state, PF_WRITE_CREATE);

        writes_left = -1;
        assert_int_equal(status, -ENOSPC);
        assert_int_equal(access(*state, F_OK), -1);
    }
}

static void a_second_writer_is_refused_in_every_mode(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);

    for (enum pf_write_mode mode = PF_WRITE_CREATE; mode <= PF_WRITE_APPEND; mode++) {
        assert_int_equal(try_to_write(*state, mode), -EBUSY);
        assert_contains(error.text, "another pfbpf is writing");
        assert_int_equal(append_second(writer, mode), 0);
    }
    recording_close(writer);
    assert_int_equal(seconds_held(*state), 3);
}

static void assert_holds_text(const char *path, const char *text)
{
    char held[64] = "";
    int fd = open(path, O_RDONLY);

    assert_true(read(fd, held, sizeof(held) - 1) >= 0);
    assert_string_equal(held, text);
    close(fd);
}

static void put_text(const char *path, const char *text)
{
    int fd = creat(path, 0600);

    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static void nothing_is_overwritten_unasked(void **state)
{
    put_text(*state, "precious");
    assert_int_equal(try_to_write(*state, PF_WRITE_CREATE), -EEXIST);
    assert_contains(error.text, "--force");
    assert_int_equal(try_to_write(*state, PF_WRITE_APPEND), -EBADMSG);
    assert_contains(error.text, "not a pfbpf recording");
    assert_holds_text(*state, "precious");
    assert_int_equal(try_to_write(*state, PF_WRITE_REPLACE), 0);
}

static void nothing_is_written_through_a_link(void **state)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal"};
    char target[256], log[256];

    snprintf(target, sizeof(target), "%s.target", (char *)*state);
    assert_int_equal(symlink(target, *state), 0);
    for (int exists = 0; exists < 2; exists++) {
        for (enum pf_write_mode mode = PF_WRITE_CREATE; mode <= PF_WRITE_APPEND; mode++)
            assert_int_equal(try_to_write(*state, mode), -ELOOP);
        assert_int_equal(access(target, F_OK) == 0, exists);
        if (!exists)
            put_text(target, "precious");
    }
    for (size_t i = 0; i < 3; i++) {
        snprintf(log, sizeof(log), "%s%s", (char *)*state, suffixes[i]);
        assert_int_equal(unlink(*state), 0);
        assert_int_equal(symlink(target, log), 0);
        make(*state, 1);
        assert_int_equal(symlink(target, log), 0);
        assert_int_equal(try_to_write(*state, PF_WRITE_APPEND), -EPERM);
        assert_int_equal(unlink(log), 0);
    }
    assert_int_equal(link(*state, log), 0);
    assert_int_equal(try_to_write(*state, PF_WRITE_APPEND), -EPERM);
    assert_holds_text(target, "precious");
}

static void a_newer_format_is_named_and_left_alone(void **state)
{
    make(*state, 2);
    recording_sql(*state, "PRAGMA user_version = 2");
    assert_int_equal(try_to_read(*state), -ENOTSUP);
    assert_contains(error.text, "has format 2");
    assert_int_equal(try_to_write(*state, PF_WRITE_APPEND), -ENOTSUP);
    recording_sql(*state, "PRAGMA user_version = 1");
    assert_int_equal(seconds_held(*state), 2);
}

static void live_data_is_not_appended_to_simulated(void **state)
{
    make(*state, 2);
    struct pf_writer *writer = recording_create(*state, "all", 0);

    schema->host.origin = PF_ORIGIN_LIVE;
    int status = append_second(writer, 2);

    schema->host.origin = PF_ORIGIN_SIMULATED;
    assert_int_equal(status, -EINVAL);
    assert_contains(error.text, "holds simulated data");
    recording_close(writer);
    assert_int_equal(seconds_held(*state), 2);
}

static void a_truncated_file_is_called_so(void **state)
{
    struct stat status;

    make(*state, 50);
    assert_int_equal(stat(*state, &status), 0);
    for (off_t size = status.st_size - 1; size >= 100; size -= 1777) {
        assert_int_equal(truncate(*state, size), 0);
        assert_int_equal(try_to_read(*state), -EBADMSG);
        assert_contains(error.text, "is truncated");
        assert_int_equal(try_to_write(*state, PF_WRITE_APPEND), -EBADMSG);
    }
}

static void tables_that_are_not_ours_are_never_run(void **state)
{
    static const char *const changes[] = {
        "DROP TABLE bodies; CREATE VIEW bodies AS SELECT 1 AS id, zeroblob(1e9) AS data",
        "CREATE TRIGGER t AFTER INSERT ON bodies BEGIN DELETE FROM snapshots; END",
        "DROP INDEX snapshots_by_end",
    };

    for (size_t i = 0; i < 3; i++) {
        unlink(*state);
        make(*state, 2);
        recording_sql(*state, changes[i]);
        assert_int_equal(try_to_read(*state), -EBADMSG);
        assert_int_equal(try_to_write(*state, PF_WRITE_APPEND), -EBADMSG);
    }
}

/* Returns how many it could read. Each has the rows that were written for its id. */
static size_t read_what_is_left(const char *path, size_t most)
{
    struct pf_source *source;
    size_t whole = 0;

    if (pf_reader_open(path, &source, &error) < 0)
        return 0;
    for (size_t calls = 0;; calls++) {
        struct pf_snapshot *got;
        int status = source->ops->next(source, &got, &error);

        assert_true(calls <= 2 * most);
        if (status == -EBADMSG)
            continue;
        if (!got)
            break;
        int64_t second = (got->begin_ns - RECORDING_START_NS) / PF_NS_PER_S;
        uint64_t seed = (uint64_t)second;
        struct pf_snapshot *want = recording_plain_snapshot(schema, second, 0, 3, &seed);

        assert_same_snapshot(got, want);
        whole++;
        pf_snapshot_free(got);
        pf_snapshot_free(want);
    }
    pf_source_free(source);
    return whole;
}

static void damage_gives_an_error_and_never_a_wrong_count(void **state)
{
    uint64_t seed = 6;
    size_t partial = 0;
    struct stat status;

    make(*state, 100);
    assert_int_equal(stat(*state, &status), 0);
    for (int trial = 0; trial < 300; trial++) {
        off_t offset = (off_t)unit_random_below(&seed, (uint64_t)status.st_size);
        uint8_t old, new = (uint8_t)unit_random(&seed);
        int fd = open(*state, O_RDWR);

        assert_int_equal(pread(fd, &old, 1, offset) + pwrite(fd, &new, 1, offset), 2);
        partial += read_what_is_left(*state, 100) == 99;
        assert_int_equal(pwrite(fd, &old, 1, offset), 1);
        close(fd);
    }
    assert_true(partial > 25);
}

static void damaged_labels_leave_the_path(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    uint64_t seed = 8;

    recording_append(writer, recording_rich_snapshot(schema, 0, &seed));
    recording_close(writer);
    recording_sql(*state,
                  "UPDATE entities SET labels = substr(labels, 1, length(labels) - 4) || 'oops'");
    struct pf_source *source = recording_open(*state);
    struct pf_snapshot *got = recording_next(source);
    const struct pf_entity *labelled = got->tables[PF_TABLE_CGROUPS].rows[3]->entity;

    assert_null(labelled->labels[PF_LABEL_TITLE]);
    assert_contains(labelled->name, "/a ");
    pf_snapshot_free(got);
    pf_source_free(source);
}

static void a_recorder_outlives_damage_in_its_past(void **state)
{
    make(*state, 20);
    recording_sql(*state, "UPDATE bodies SET data = zeroblob(90) WHERE id = 5e9;"
                          "UPDATE snapshots SET end_ns = 0 WHERE id IN (1e9, 9e9, 20e9)");
    assert_int_equal(read_what_is_left(*state, 20), 16);
    struct pf_writer *writer = recording_create(*state, SHORT_PLAN, 0);

    for (int64_t second = 20; second < 40; second++)
        assert_int_equal(append_second(writer, second), 0);
    assert_int_equal(pf_writer_stats(writer).damaged, 4);
    recording_close(writer);
    assert_int_equal(seconds_held(*state), 36);
}

static void a_snapshot_past_the_limits_is_refused(void **state)
{
    struct pf_writer *writer = recording_create(*state, "all", 0);
    uint64_t seed = 7;
    struct pf_snapshot *large =
        recording_plain_snapshot(schema, 0, 0, PF_FORMAT_MAX_ROWS + 1, &seed);

    assert_int_equal(pf_writer_append(writer, large, &error), -E2BIG);
    assert_contains(error.text, "262144 rows");
    pf_snapshot_free(large);
    recording_close(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        recording_test(a_kill_at_any_write_loses_nothing_that_was_saved),
        recording_test(a_full_disk_costs_only_the_snapshots_that_met_it),
        recording_test(a_full_disk_at_the_start_leaves_no_file),
        recording_test(a_second_writer_is_refused_in_every_mode),
        recording_test(nothing_is_overwritten_unasked),
        recording_test(nothing_is_written_through_a_link),
        recording_test(a_newer_format_is_named_and_left_alone),
        recording_test(live_data_is_not_appended_to_simulated),
        recording_test(a_truncated_file_is_called_so),
        recording_test(tables_that_are_not_ours_are_never_run),
        recording_test(damage_gives_an_error_and_never_a_wrong_count),
        recording_test(damaged_labels_leave_the_path),
        recording_test(a_recorder_outlives_damage_in_its_past),
        recording_test(a_snapshot_past_the_limits_is_refused),
    };
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);

    /* A build of SQLite uses one of the two. */
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)faulty_write);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)faulty_write);
    schema = recording_rich_schema();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    pf_schema_unref(schema);
    return failed;
}
