/* Imports the input as one file, or as two if a form feed splits it, and checks the snapshots. */
#include "user/import/import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    PATH_SIZE = 32
};

static int make_file(const uint8_t *data, size_t size, char path[PATH_SIZE])
{
    int fd = memfd_create("perf", 0);

    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    snprintf(path, PATH_SIZE, "/proc/self/fd/%d", fd);
    return fd;
}

static void check(const struct pf_snapshot *snapshot, int64_t previous_end_ns)
{
    if (snapshot->begin_ns < previous_end_ns || snapshot->end_ns <= snapshot->begin_ns)
        abort();
    for (enum pf_table_id table = 0; table < PF_TABLE_COUNT; table++)
        for (size_t i = 0; i < snapshot->tables[table].count; i++) {
            const struct pf_row *row = snapshot->tables[table].rows[i];

            for (size_t j = 0; j < snapshot->schema->columns[pf_table_scope(table)].count; j++)
                if (!row->span_ns || row->counts[j].counted_ns > row->counts[j].covered_ns)
                    abort();
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *split = size ? memchr(data, '\f', size) : NULL;
    size_t first_size = split ? (size_t)(split - data) : size;
    char first[PATH_SIZE], second[PATH_SIZE];
    int fds[] = {make_file(data, first_size, first),
                 make_file(split ? split + 1 : data, split ? size - first_size - 1 : 0, second)};
    struct pf_import_options options = PF_IMPORT_DEFAULTS;
    struct pf_source *source = NULL;
    struct pf_snapshot *snapshot;
    struct pf_error error;
    int64_t end_ns = 0;

    if (size % 2)
        pf_model_find("spr", &options.model, &error);
    if (pf_import_open((const char *[]){first, second}, split ? 2 : 1, &options, &source, &error) ==
        0)
        while (source->ops->next(source, &snapshot, &error) == 0 && snapshot) {
            check(snapshot, end_ns);
            end_ns = snapshot->end_ns;
            pf_snapshot_free(snapshot);
        }
    pf_source_free(source);
    close(fds[0]);
    close(fds[1]);
    return 0;
}
