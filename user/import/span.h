/* A piece of a line. It borrows the line's bytes and does not end in a NUL. */
#ifndef PF_USER_IMPORT_SPAN_H
#define PF_USER_IMPORT_SPAN_H

#include <stdbool.h>
#include <stddef.h>

struct pf_span {
    const char *text;
    size_t length;
};

struct pf_span pf_span_of(const char *text);
struct pf_span pf_span_between(const char *begin, const char *end);
const char *pf_span_end(struct pf_span span);

/* Without blanks at either end. */
struct pf_span pf_span_trim(struct pf_span span);

/* These two ignore letter case. */
bool pf_span_is(struct pf_span span, const char *word);
bool pf_span_starts(struct pf_span span, const char *prefix);

/* Whether it is one or more digits and nothing else. */
bool pf_span_is_digits(struct pf_span span);

/* The next word between blanks, which is empty at the end. Moves the cursor past it. */
struct pf_span pf_span_next_word(const char **cursor);

#endif
