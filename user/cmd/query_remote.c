/* Loads a query's series from Prometheus or InfluxDB. */
#include "user/cmd/query.h"
#include "user/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_WINDOW_NS (3600 * PF_NS_PER_S)

static int lay_out(const struct pf_query_request *request, struct pf_query_data *data,
                   struct pf_error *error)
{
    const struct pf_window_options *window = &request->window;
    int64_t now_ns = pf_clock_wall_ns();
    int64_t end_ns = now_ns;
    int status = 0;

    if ((window->begin && *window->begin == '+') || (window->end && *window->end == '+'))
        return pf_fail(error, EINVAL, "a server has no start: give '10m ago' or an ISO 8601 time");
    if (window->end)
        status = pf_parse_time(window->end, 0, now_ns, &end_ns, error);
    int64_t begin_ns = end_ns - USUAL_WINDOW_NS;

    if (status == 0 && window->begin)
        status = pf_parse_time(window->begin, 0, now_ns, &begin_ns, error);
    if (status < 0)
        return status;
    if (begin_ns >= end_ns)
        return pf_fail(error, EINVAL, "--begin %s is not before the end", window->begin);
    if (request->step_ns % PF_NS_PER_MS != 0)
        return pf_fail(error, EINVAL, "a server takes a --step of whole milliseconds");
    data->start_ns = begin_ns - begin_ns % PF_NS_PER_MS;
    return pf_query_lay_out(request, data->start_ns, end_ns, PF_REMOTE_STEP_NS, data, error);
}

/* A tenant that is missing while its host reports others did nothing. */
static void fill_idleness(struct pf_series_set *set)
{
    for (size_t first = 0, end = 0; first < set->count; first = end) {
        while (end < set->count && strcmp(set->items[end].host, set->items[first].host) == 0)
            end++;
        for (size_t point = 0; point < set->grid.count; point++) {
            bool reported = false;

            for (size_t i = first; i < end && !reported; i++)
                reported = !isnan(set->items[i].series.values[point]);
            for (size_t i = first; i < end && reported; i++) {
                if (isnan(set->items[i].series.values[point]))
                    set->items[i].series.values[point] = 0;
            }
        }
    }
}

static int by_host(const void *a, const void *b)
{
    return strcmp(((const struct pf_named_series *)a)->host,
                  ((const struct pf_named_series *)b)->host);
}

static int fill(struct pf_series_set *set, const struct pf_remote_result *result,
                struct pf_query_data *data, struct pf_error *error)
{
    for (size_t i = 0; i < result->count; i++) {
        const struct pf_remote_series *item = &result->items[i];
        struct pf_named_series *named = pf_series_set_add(set, item->cgroup, item->host);

        if (!named)
            return pf_fail_memory(error);
        memcpy(named->series.values, item->series.values, set->grid.count * sizeof(double));
        named->basis = item->basis;
        if (item->origin > data->host.origin)
            data->host.origin = item->origin;
    }
    if (set->count > 0 && pf_quantity_is_rate(&set->quantity)) {
        qsort(set->items, set->count, sizeof(*set->items), by_host);
        fill_idleness(set);
    }
    return 0;
}

static int fetch(const struct pf_query_request *request, const struct pf_series_set *set,
                 struct pf_remote_result *result, struct pf_error *error)
{
    if (set->quantity.family != PF_FAMILY_METRIC)
        return pf_fail(error, EINVAL,
                       "servers are sent only plain metrics: query a recording for %s",
                       set->quantity.name);
    pf_remote_result_clear(result);
    return pf_remote_fetch(&request->remote, (enum pf_metric)set->quantity.first, set->grid, result,
                           error);
}

int pf_query_load_remote(const struct pf_query_request *request, struct pf_query_data *data,
                         struct pf_error *error)
{
    struct pf_remote_result result = {0};
    int status = lay_out(request, data, error);

    data->correlates = request->correlate != PF_CORRELATE_NEVER;
    data->host.has_wall_clock = true;
    snprintf(data->host.name, sizeof(data->host.name), "%s",
             request->remote.prometheus ? "Prometheus" : "InfluxDB");
    if (status == 0)
        status = fetch(request, &data->subjects, &result, error);
    for (size_t i = 0; status == 0 && i < result.count; i++)
        (void)pf_query_consider(request, result.items[i].cgroup, data);
    if (status == 0)
        status = fill(&data->subjects, &result, data, error);
    if (status == 0 && data->correlates && strcmp(request->other.name, request->quantity.name) != 0)
        status = fetch(request, &data->others, &result, error);
    if (status == 0 && data->correlates)
        status = fill(&data->others, &result, data, error);
    pf_remote_result_clear(&result);
    return status;
}
