/* Numbers as perf prints them in any locale. Nothing here depends on our own locale. */
#ifndef PF_USER_IMPORT_NUMBER_H
#define PF_USER_IMPORT_NUMBER_H

#include "user/import/span.h"

/*
 * Settles "1.234" and "1,234". perf prints a count with 0, 2 or 6 decimals, so in a count one mark
 * before three digits groups them, as does one before four, which a few Chinese locales use.
 */
enum pf_number_kind {
    PF_NUMBER_COUNT,
    PF_NUMBER_DECIMAL /* a time or a percentage: a lone point or comma starts the fraction */
};

/* The length of the number at the start of `text`, with any blanks that group its digits. */
size_t pf_number_length(const char *text);

/* False unless all of the span is one number, with no sign or exponent, below 2^64. */
bool pf_number_parse(struct pf_span span, enum pf_number_kind kind, double *value);

#endif
