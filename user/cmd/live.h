/* What the commands that count the live host share: its options, and how it is started. */
#ifndef PF_USER_CMD_LIVE_H
#define PF_USER_CMD_LIVE_H

#include "user/cmd/args.h"
#include "user/collect/live.h"

/*
 * A child parser. Its input is a struct pf_live_options, which the parent has initialised. It takes
 * the short option -e, and keys from 0x4000 on.
 */
extern const struct argp pf_live_argp;

/* Starts the source. Exits as misuse if an option turns out to be wrong. */
int pf_live_start_privileged(const struct pf_live_options *options, struct pf_source **source,
                             struct pf_error *error);

/*
 * Gives up for good the capabilities that counting does not need. Call it before starting a thread.
 * With `writes_files`, root can still write in other users' directories.
 */
int pf_live_confine(const struct pf_live_options *options, bool writes_files,
                    struct pf_error *error);

/* Both of the above, for a command that may write files. */
int pf_live_start(const struct pf_live_options *options, struct pf_source **source,
                  struct pf_error *error);

#endif
