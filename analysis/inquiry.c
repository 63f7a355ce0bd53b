#include "analysis/inquiry.h"

struct pf_charge *pf_charge_add(struct pf_charges *charges, const struct pf_inquiry *inquiry,
                                size_t victim, size_t culprit, enum pf_stage stage, double saved)
{
    const struct pf_tenant *tenants = inquiry->findings->tenants;
    struct pf_figure none = pf_unavailable("it has no bearing on this stage");

    if (charges->count == PF_MAX_CHARGES)
        return NULL;

    struct pf_charge *charge = &charges->items[charges->count++];

    charge->saved = pf_min(saved, 0.99);
    charge->pair = (struct pf_pair){
        .victim = &tenants[victim],
        .culprit = &tenants[culprit],
        .stage = stage,
        .node = -1,
        .since_ns = PF_NO_TIME,
        .evidence = {none, none, none, none, none, none, none, none, none,
                     tenants[victim].metrics[PF_METRIC_CPI], tenants[victim].cpi_before, false},
    };
    return charge;
}

int64_t pf_inquiry_onset(const struct pf_inquiry *inquiry, const struct pf_trend *trend)
{
    int64_t begin_ns = inquiry->findings->scene.snapshot->begin_ns;

    return pf_trend_is_raised_after(trend, begin_ns) ? trend->since_ns : PF_NO_TIME;
}

const float *pf_inquiry_before(const struct pf_inquiry *inquiry, const struct pf_habit *habit)
{
    return pf_inquiry_onset(inquiry, &habit->trend) != PF_NO_TIME ? habit->before : NULL;
}
