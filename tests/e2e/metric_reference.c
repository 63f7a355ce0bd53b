/* Prints docs/metrics.md from the tables. test_cli.sh checks that the page is up to date. */
#include "user/fleet/fields.h"

#include <stdio.h>

int main(void)
{
    puts(
        "# Metrics\n\n"
        "<!-- Made by `make docs/metrics.md` from analysis/*.def and user/fleet/fields.def. -->\n\n"
        "Ratios are fractions, so 0.4 is 40%. Each figure is measured, estimated (`~` in text) or\n"
        "unavailable with a reason. [method.md](method.md) has the formulas, and\n"
        "[hardware.md](hardware.md) says which CPUs give which.\n\n"
        "## Of each container and task\n\n"
        "The name is for JSON, CSV and `query`. In Prometheus, the published name follows\n"
        "`pfbpf_container_`; in InfluxDB it is a field of `pfbpf_container`.\n\n"
        "| Name | Column | Published as | Meaning |\n|---|---|---|---|");
    for (size_t i = 0; i < PF_METRIC_COUNT; i++)
        printf("| `%s` | %s | `%s` | %s |\n", pf_metrics[i].name, pf_metrics[i].title,
               pf_field_get(PF_FIELD_METRICS + i)->name, pf_metrics[i].help);

    puts("\n## Other published series\n\n"
         "[fleet.md](fleet.md) has their labels.\n\n"
         "| Measurement | Field | Meaning |\n|---|---|---|");
    for (size_t i = 0; i < PF_FIELD_COUNT; i++) {
        const struct pf_field *field = pf_field_get(i);

        if (i < PF_FIELD_METRICS ||
            (i >= PF_FIELD_HEALTH && !pf_healths[i - PF_FIELD_HEALTH].is_loss))
            printf("| `%s` | `%s` | %s |\n", pf_fleet_topics[field->topic], field->name,
                   field->help);
    }

    puts("\n## Kinds of loss\n\n| Name | Meaning |\n|---|---|");
    for (size_t i = 0; i < PF_HEALTH_COUNT; i++) {
        if (pf_healths[i].is_loss)
            printf("| `%s` | %s |\n", pf_healths[i].name, pf_healths[i].help);
    }
    return 0;
}
