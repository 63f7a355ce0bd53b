/* What is published for one step, in no format yet. A sheet borrows nothing. */
#ifndef PF_USER_FLEET_SHEET_H
#define PF_USER_FLEET_SHEET_H

#include "user/fleet/ledger.h"

enum {
    PF_SHEET_TAGS = 12
};

struct pf_tag {
    const char *key;
    char *value; /* cleaned by pf_text_clean, and never empty */
};

struct pf_sheet_value {
    uint16_t field;
    enum pf_basis basis; /* PF_UNAVAILABLE where none is published, as on counters */
    double value;
};

/* One container, pair, tier or the like. */
struct pf_sheet_line {
    enum pf_fleet_topic topic;
    struct pf_tag tags[PF_SHEET_TAGS];
    size_t tag_count;
    size_t first; /* its values */
    size_t count;
};

/* All zeros is empty. */
struct pf_sheet {
    int64_t time_ms;
    struct pf_sheet_line *lines;
    size_t line_count;
    size_t line_capacity;
    struct pf_sheet_value *values;
    size_t value_count;
    size_t value_capacity;
};

/*
 * Posts the findings to the ledger, and replaces what the sheet held. `host_name` may be NULL for
 * the recorded one. Returns 0 or -ENOMEM.
 */
int pf_sheet_fill(struct pf_sheet *sheet, struct pf_ledger *ledger,
                  const struct pf_findings *findings, const char *host_name);
void pf_sheet_clear(struct pf_sheet *sheet);

#endif
