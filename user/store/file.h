/* A recording as a file: opening it safely, checking what it is, and the lock of its one writer. */
#ifndef PF_USER_STORE_FILE_H
#define PF_USER_STORE_FILE_H

#include "user/store/writer.h"

#include <limits.h>

/*
 * Closing any descriptor of a file drops the process's POSIX locks on it, so this one must outlive
 * SQLite's connection.
 */
struct pf_file {
    int fd;
    bool created;        /* by this call */
    bool empty;          /* it has no tables yet */
    bool uses_log;       /* it is in WAL mode */
    bool has_log;        /* beside it; a copy of a live recording has none */
    bool truncated;      /* shorter than its header says */
    char path[PATH_MAX]; /* with no symbolic link in it */
};

/* After a failure there is nothing to close. */
int pf_file_open_to_read(struct pf_file *file, const char *path, struct pf_error *error);
int pf_file_open_to_write(struct pf_file *file, const char *path,
                          const struct pf_writer_options *options, struct pf_error *error);
void pf_file_close(struct pf_file *file);

bool pf_file_has_writer(const struct pf_file *file);

/* Refuses a log that someone else has put beside the file, as anyone can in /tmp. */
int pf_file_check_logs(const struct pf_file *file, struct pf_error *error);

/* Removes the file and SQLite's files beside it. */
void pf_file_remove(const struct pf_file *file);

#endif
