#include "user/import/span.h"

#include <ctype.h>
#include <string.h>

struct pf_span pf_span_of(const char *text)
{
    return (struct pf_span){text, strlen(text)};
}

struct pf_span pf_span_between(const char *begin, const char *end)
{
    return (struct pf_span){begin, (size_t)(end - begin)};
}

const char *pf_span_end(struct pf_span span)
{
    return span.text + span.length;
}

struct pf_span pf_span_trim(struct pf_span span)
{
    while (span.length && isblank((unsigned char)span.text[0])) {
        span.text++;
        span.length--;
    }
    while (span.length && isblank((unsigned char)span.text[span.length - 1]))
        span.length--;
    return span;
}

bool pf_span_is(struct pf_span span, const char *word)
{
    return span.length == strlen(word) && pf_span_starts(span, word);
}

bool pf_span_starts(struct pf_span span, const char *prefix)
{
    size_t length = strlen(prefix);

    return span.length >= length && (!length || strncasecmp(span.text, prefix, length) == 0);
}

bool pf_span_is_digits(struct pf_span span)
{
    for (size_t i = 0; i < span.length; i++)
        if (!isdigit((unsigned char)span.text[i]))
            return false;
    return span.length > 0;
}

struct pf_span pf_span_next_word(const char **cursor)
{
    const char *begin = *cursor + strspn(*cursor, " \t");

    *cursor = begin + strcspn(begin, " \t");
    return pf_span_between(begin, *cursor);
}
