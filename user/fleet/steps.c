#include "user/fleet/steps.h"

#include <errno.h>

int pf_steps_prime(struct pf_steps *steps, const struct pf_snapshot *snapshot)
{
    if (!steps->analyzer)
        steps->analyzer = pf_analyzer_new();
    return steps->analyzer ? pf_analyzer_feed(steps->analyzer, snapshot) : -ENOMEM;
}

static int analyse(const struct pf_steps *steps, const struct pf_snapshot *step)
{
    struct pf_findings *findings = step ? pf_findings_new(steps->analyzer, step) : NULL;
    int status = findings ? steps->each(findings, steps->context) : -ENOMEM;

    pf_findings_free(findings);
    return status;
}

int pf_steps_flush(struct pf_steps *steps)
{
    if (!steps->is_open)
        return 0;

    struct pf_snapshot *step = pf_sum_take(steps->sum);
    int status = analyse(steps, step);

    steps->is_open = false;
    pf_snapshot_free(step);
    return status;
}

int pf_steps_add(struct pf_steps *steps, const struct pf_snapshot *snapshot)
{
    if (steps->step_ns == 0)
        return pf_steps_prime(steps, snapshot) < 0 ? -ENOMEM : analyse(steps, snapshot);

    /* A snapshot goes where its middle is. A step ends once the next one's middle would be past. */
    int64_t half_ns = snapshot->end_ns / 2 - snapshot->begin_ns / 2;
    int64_t middle_ns = snapshot->begin_ns + half_ns;
    int64_t number = middle_ns / steps->step_ns;
    int status = number != steps->number ? pf_steps_flush(steps) : 0;

    if (status < 0)
        return status;
    if (!steps->sum)
        steps->sum = pf_sum_new(NULL, NULL);
    if (!steps->sum || pf_steps_prime(steps, snapshot) < 0 || pf_sum_add(steps->sum, snapshot) < 0)
        return -ENOMEM;
    steps->is_open = true;
    steps->number = number;
    return (steps->step_ns - middle_ns % steps->step_ns) / 2 <= half_ns ? pf_steps_flush(steps) : 0;
}

void pf_steps_clear(struct pf_steps *steps)
{
    pf_analyzer_free(steps->analyzer);
    pf_sum_free(steps->sum);
}
