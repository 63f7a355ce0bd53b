#include "tests/unit/support/imported.h"

#include "tests/unit/support/unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_TEXTS = 4
};

static struct imported latest;

static void forget(void)
{
    for (size_t i = 0; i < latest.count; i++)
        pf_snapshot_free(latest.snapshots[i]);
    pf_schema_unref(latest.schema);
    latest = (struct imported){0};
}

const struct imported *import_files(const char *cpu, const char *const *paths, size_t count)
{
    struct pf_import_options options = PF_IMPORT_DEFAULTS;
    struct pf_source *source = NULL;

    forget();
    if (cpu)
        assert_int_equal(pf_model_find(cpu, &options.model, &latest.error), 0);
    latest.status = pf_import_open(paths, count, &options, &source, &latest.error);
    while (!latest.status) {
        assert_true(latest.count < IMPORTED_MAX_SNAPSHOTS);
        latest.status = source->ops->next(source, &latest.snapshots[latest.count], &latest.error);
        if (!latest.snapshots[latest.count])
            break;
        latest.count++;
    }
    if (source)
        latest.schema = pf_schema_copy(pf_import_schema(source));
    pf_source_free(source);
    return &latest;
}

const struct imported *import_texts(const char *cpu, const char *const *texts, size_t count)
{
    char names[MAX_TEXTS][32];
    const char *paths[MAX_TEXTS];
    int fds[MAX_TEXTS];

    assert_true(count <= MAX_TEXTS);
    for (size_t i = 0; i < count; i++) {
        fds[i] = memfd_create("perf", 0);
        assert_int_equal(write(fds[i], texts[i], strlen(texts[i])), strlen(texts[i]));
        snprintf(names[i], sizeof(names[i]), "/proc/self/fd/%d", fds[i]);
        paths[i] = names[i];
    }
    import_files(cpu, paths, count);
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
    return &latest;
}

const struct imported *import_text(const char *text)
{
    if (import_texts(NULL, &text, 1)->status)
        fail_msg("%s", latest.error.text);
    return &latest;
}

const struct pf_row *imported_row(const struct imported *result, size_t snapshot, const char *name)
{
    assert_true(snapshot < result->count);
    for (size_t table = 0; table < PF_TABLE_COUNT; table++)
        for (size_t i = 0; i < result->snapshots[snapshot]->tables[table].count; i++) {
            const struct pf_row *row = result->snapshots[snapshot]->tables[table].rows[i];
            char with_socket[256];

            snprintf(with_socket, sizeof(with_socket), "%s@%d", row->entity->name,
                     row->entity->group);

            bool has_socket = table == PF_TABLE_UNITS && row->entity->group >= 0;

            if (strcmp(has_socket ? with_socket : row->entity->name, name) == 0)
                return row;
        }
    return NULL;
}

static int column_of(const struct pf_snapshot *snapshot, const struct pf_row *row, const char *name)
{
    return pf_schema_find_column(snapshot->schema,
                                 pf_table_scope((enum pf_table_id)row->entity->kind), name);
}

double imported_count(const struct imported *result, size_t snapshot, const char *row,
                      const char *column)
{
    const struct pf_row *found = imported_row(result, snapshot, row);
    uint64_t total;

    if (!found ||
        !pf_row_total(found, column_of(result->snapshots[snapshot], found, column), &total))
        return NAN;
    return (double)total;
}

double imported_share(const struct imported *result, size_t snapshot, const char *row,
                      const char *column)
{
    const struct pf_row *found = imported_row(result, snapshot, row);

    return found ? pf_row_coverage(found, column_of(result->snapshots[snapshot], found, column))
                 : NAN;
}

bool imported_has_note(const struct imported *result, const char *part)
{
    for (size_t i = 0; i < result->schema->note_count; i++)
        if (strstr(result->schema->notes[i].text, part))
            return true;
    return false;
}
