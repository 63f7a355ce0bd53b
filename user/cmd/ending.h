/* What ends a live run before its time: SIGINT, SIGTERM, SIGHUP, or the end of a process. */
#ifndef PF_USER_CMD_ENDING_H
#define PF_USER_CMD_ENDING_H

#include "user/cmd/child.h"

#include <signal.h>

struct pf_ending {
    int fd; /* readable once the run should end */
    int signal_fd;
    sigset_t signals;
};

#define PF_ENDING_CLOSED ((struct pf_ending){.fd = -1, .signal_fd = -1})

/* Blocks the signals, so create the child first. It may be NULL. Close it even after a failure. */
int pf_ending_open(struct pf_ending *ending, const struct pf_child *child, struct pf_error *error);
void pf_ending_close(struct pf_ending *ending);

/* The run also ends when this descriptor, such as a pidfd, is readable. */
int pf_ending_add(struct pf_ending *ending, int fd, struct pf_error *error);

/*
 * Passes on the signal that ended the run, or else SIGTERM, and gives the command's exit status. If
 * the command will not end, a further signal ends this process.
 */
int pf_ending_stop_child(struct pf_ending *ending, struct pf_child *child);

#endif
