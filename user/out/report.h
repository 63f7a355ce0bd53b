/* The findings for one window, as text that fits 80 columns or as JSON. */
#ifndef PF_USER_OUT_REPORT_H
#define PF_USER_OUT_REPORT_H

#include "analysis/findings.h"

#include <jansson.h>
#include <stdio.h>

struct pf_report {
    const struct pf_findings *findings;
    int64_t start_ns;   /* of the recording: what "since_s" counts from */
    const char *filter; /* only the rows that match it, or NULL */
    bool tasks;         /* text lists tasks after cgroups; JSON always has them */
    size_t limit;       /* of each table's rows in text, or 0 */
    size_t details;     /* how many rows get their counters, paths, stalls and queues in text */
};

/* These return 0 or -ENOMEM. */
int pf_report_print(FILE *out, const struct pf_report *report);

/* Ends with the members of `more`, an object that it takes; NULL if there are none. */
int pf_report_print_json(FILE *out, const struct pf_report *report, json_t *more);

/* One row's counters, metrics, paths, stalls and queues as text. */
void pf_report_print_row(FILE *out, const struct pf_findings *findings, const struct pf_row *row);

/* What was not counted and why, and what was lost, as text. */
void pf_report_print_health(FILE *out, const struct pf_snapshot *snapshot);

#endif
