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
    bool tasks;         /* analyse tasks too; without it only JSON has them, as counters */
    size_t limit;       /* of each table's rows in text, or 0 */
    size_t details;     /* how many rows get their counters, paths, stalls and queues in text */
};

/* Whether either of its tenants passes the filter. */
bool pf_report_shows_pair(const struct pf_report *report, const struct pf_pair *pair);

/* These return 0 or -ENOMEM. The text goes without its foot, pf_report_print_health. */
int pf_report_print(FILE *out, const struct pf_report *report);

/* Includes the members of `more`, an object that it takes; NULL if there are none. */
int pf_report_print_json(FILE *out, const struct pf_report *report, json_t *more);

/* One row's counters, metrics, paths, stalls and queues as text. */
void pf_report_print_row(FILE *out, const struct pf_findings *findings, const struct pf_row *row);

/* One line of a list of counters. `total` is NULL if it was not counted. */
void pf_report_print_counter(FILE *out, const char *name, const uint64_t *total, double coverage);

/* What was not counted and why, and what was lost, as text. */
void pf_report_print_health(FILE *out, const struct pf_snapshot *snapshot);

#endif
