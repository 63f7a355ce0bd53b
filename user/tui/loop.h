/* Runs a screen in time: on the terminal, or as batches of plain text on stdout. */
#ifndef PF_USER_TUI_LOOP_H
#define PF_USER_TUI_LOOP_H

#include "user/tui/screen.h"

/* Until `q`, a signal or the options' count of snapshots. It always restores the terminal. */
int pf_loop_run_terminal(struct pf_screen *screen, const struct pf_top_options *options,
                         struct pf_error *error);

/* Until that count, or the end of the source. */
int pf_loop_run_batches(struct pf_screen *screen, const struct pf_top_options *options,
                        struct pf_error *error);

#endif
