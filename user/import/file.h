/* One file of perf stat output as a series of intervals. Without -I, each run is one interval. */
#ifndef PF_USER_IMPORT_FILE_H
#define PF_USER_IMPORT_FILE_H

#include "user/import/interval.h"

struct pf_perf_file;

/* What the file says of itself. Valid once its first interval has been read. */
struct pf_file_facts {
    const char *name;
    bool has_intervals;
    double started_s; /* by its host's clock, in an unknown zone; NAN if it does not say */
};

/* `duration_ns` is the length of a run that does not give its own, or 0. Borrows the rest. */
int pf_perf_file_open(const char *path, struct pf_catalog *catalog, uint64_t max_bytes,
                      int64_t duration_ns, struct pf_perf_file **file, struct pf_error *error);
void pf_perf_file_free(struct pf_perf_file *file);

/*
 * Gives the next interval with its cells combined, valid until the next call, or NULL at the end.
 * Times count from the file's start. A file with no count at all is an error.
 */
int pf_perf_file_next(struct pf_perf_file *file, const struct pf_interval **interval,
                      struct pf_error *error);

const struct pf_file_facts *pf_perf_file_facts(const struct pf_perf_file *file);

#endif
