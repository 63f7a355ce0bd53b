#include "user/pmu/hardware.h"

/* A container's own /sys and /proc show the same hardware, so the host's need not be mounted. */
static const char *find_sysfs(const char *root)
{
    bool has_both = root && pf_sysfs_exists("%s/sys/devices/system/cpu/online", root) &&
                    pf_sysfs_exists("%s/proc/cpuinfo", root);

    return has_both ? root : "";
}

static void explain_changed_tiers(const struct pf_host *before, const struct pf_host *host,
                                  const char *reason, struct pf_topology *topology)
{
    for (size_t i = 0; i < host->node_count; i++)
        if (host->nodes[i].tier != before->nodes[i].tier)
            topology->tier_reasons[i] = reason;
}

static int learn_memory(struct pf_hardware *hardware, const struct pf_hardware_options *options,
                        struct pf_schema *schema, struct pf_error *error)
{
    struct pf_host before = schema->host;
    int status = 0;

    if (!options->skip_calibration)
        status = pf_calibration_load(options->calibration, schema, &hardware->calibration, error);
    explain_changed_tiers(&before, &schema->host, "the calibration says so", hardware->topology);
    before = schema->host;
    for (size_t i = 0; i < options->node_tier_count && !status; i++)
        status = pf_topology_set_node_tier(&schema->host, options->node_tiers[i], error);
    explain_changed_tiers(&before, &schema->host, "--node-tier says so", hardware->topology);
    for (size_t tier = 0; tier < PF_TIER_COUNT; tier++)
        pf_speed_adopt(&schema->host.tiers[tier], &options->tiers[tier]);
    return status;
}

int pf_hardware_init(struct pf_hardware *hardware, const struct pf_hardware_options *options,
                     struct pf_schema *schema, struct pf_error *error)
{
    *hardware = (struct pf_hardware){.root = find_sysfs(options->root)};
    int status = pf_topology_new(hardware->root, &schema->host, &hardware->topology, error);

    if (!status)
        status = learn_memory(hardware, options, schema, error);

    struct pf_plan_request request = {
        .root = hardware->root,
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
