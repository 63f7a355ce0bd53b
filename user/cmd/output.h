/* The options of commands that write a recording: -o, --force and --mode. */
#ifndef PF_USER_CMD_OUTPUT_H
#define PF_USER_CMD_OUTPUT_H

#include "user/cmd/args.h"
#include "user/store/writer.h"

struct pf_output_options {
    const char *path; /* required */
    struct pf_writer_options writer;
};

/* A child parser, whose input is a struct pf_output_options. Its keys are from 0x7200 on. */
extern const struct argp pf_output_argp;

/* Says on stderr what was written. */
void pf_output_announce(const struct pf_output_options *options, uint64_t snapshots);

#endif
