#include "user/pmu/hardware.h"

int pf_hardware_init(struct pf_hardware *hardware, const struct pf_hardware_options *options,
                     struct pf_schema *schema, struct pf_error *error)
{
    const char *root = options->root ? options->root : "";

    *hardware = (struct pf_hardware){0};
    int status = pf_topology_new(root, &schema->host, &hardware->topology, error);

    for (size_t i = 0; i < options->node_tier_count && !status; i++)
        status = pf_topology_set_node_tier(&schema->host, options->node_tiers[i], error);
    if (!status && !options->skip_calibration)
        status = pf_calibration_load(options->calibration, schema, &hardware->calibration, error);
    for (size_t tier = 0; tier < PF_TIER_COUNT; tier++)
        pf_speed_adopt(&schema->host.tiers[tier], &options->tiers[tier]);

    struct pf_plan_request request = {
        .root = root,
        .topology = hardware->topology,
        .calibration = hardware->calibration,
        .profile = options->profile,
        .cpu = options->cpu,
        .events = options->events,
        .definitions = options->definitions,
        .definition_count = options->definition_count,
        .reserved_counters = options->reserved_counters,
    };

    if (!status)
        status = pf_plan_new(&request, schema, &hardware->plan, error);
    if (status)
        pf_hardware_free(hardware);
    return status;
}

void pf_hardware_free(struct pf_hardware *hardware)
{
    pf_plan_free(hardware->plan);
    pf_calibration_free(hardware->calibration);
    pf_topology_free(hardware->topology);
    *hardware = (struct pf_hardware){0};
}
