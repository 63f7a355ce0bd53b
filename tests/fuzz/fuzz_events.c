/* One event, as --events, --define-event and perf's output spell it. */
#include "user/pmu/spec.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct pf_error error = {""};
    struct pf_event_spec spec;

    if (!text)
        return 0;
    int status = pf_spec_parse(text, &spec, &error);

    /* The parts become paths in sysfs, and an event is always like itself. */
    if (status ? !*error.text
               : strchr(spec.pmu, '/') || strstr(spec.name, "..") ||
                     !pf_pmu_is_of(spec.pmu, spec.pmu) ||
                     (!*spec.name && !pf_spec_same_encoding(&spec, &spec, size % 2)))
        abort();
    free(text);
    return 0;
}
