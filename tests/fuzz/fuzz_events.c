/* --events and --define-event, planned for a CPU with no PMU in sysfs. */
#include "user/pmu/models/table.h"
#include "user/pmu/wishes.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct pf_pmus pmus = {.root = "/nonexistent"};
    char *text = strndup((const char *)data, size);
    const struct pf_plan_request requests[] = {
        {.events = text},
        {.events = "cycles", .definitions = (const char *const *)&text, .definition_count = 1},
    };

    for (size_t i = 0; text && i < 2; i++) {
        struct pf_wishes wishes = {0};
        struct pf_error error = {""};

        if (pf_wishes_gather(&requests[i], pf_models_sapphire, &pmus, &wishes, &error) &&
            !*error.text)
            abort();
        free(wishes.items);
    }
    free(text);
    return 0;
}
