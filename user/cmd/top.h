/* The screen of `top`, for every command that has a source to show. */
#ifndef PF_USER_CMD_TOP_H
#define PF_USER_CMD_TOP_H

#include "user/tui/screen.h"

#include <argp.h>

/*
 * A child parser, whose input is a struct pf_top_options. It takes -b, -n and -I, --by and
 * --filter, and keys from 0x7400 on.
 */
extern const struct argp pf_top_argp;

/* Runs until `q`, a signal, the count, or in batches the source's end. Restores the terminal. */
int pf_top_run(const struct pf_top_input *input, const struct pf_top_options *options,
               struct pf_error *error);

#endif
