/* The screen of `top`, for every command that has a source to show. */
#ifndef PF_USER_CMD_TOP_H
#define PF_USER_CMD_TOP_H

#include "user/source.h"

#include <argp.h>

/* What pf_top_argp fills in. All zeros is the default of each. */
struct pf_top_options {
    int64_t interval_ns; /* -I: the time between two snapshots on the screen; 1 s */
    uint64_t iterations; /* -n: stop after so many snapshots; no limit */
    bool batch;          /* -b: plain batches even on a terminal */
    int width;           /* of batches */
    int view;
    const char *sort;
    const char *columns;
    const char *filter;
    const char *select;
};

/* An argp child, whose input is a struct pf_top_options. It takes -b, -n and -I. */
extern const struct argp pf_top_argp;

enum pf_top_pace {
    PF_TOP_LIVE,   /* the source measures real time: wait an interval before each snapshot */
    PF_TOP_FOLLOW, /* a recording that is being written: show each snapshot as it comes */
    PF_TOP_REPLAY  /* a recording or a simulation: batches do not wait, and NULL is the end */
};

struct pf_top_input {
    struct pf_source *source; /* borrowed */
    enum pf_top_pace pace;
    int64_t begin_ns; /* snapshots that end by then are only a baseline; 0 shows them all */
};

/* Runs until `q`, a signal, the count, or in batches the source's end. Restores the terminal. */
int pf_top_run(const struct pf_top_input *input, const struct pf_top_options *options,
               struct pf_error *error);

#endif
