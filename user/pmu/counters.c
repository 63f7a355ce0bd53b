#include "user/pmu/counters.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int pf_counters_open(struct pf_counters *counters, const struct pf_event_group *group, int cpu)
{
    *counters = (struct pf_counters){0};
    for (size_t i = 0; i < group->count; i++) {
        struct perf_event_attr attr = group->events[i].attr;

        attr.disabled = i == 0;
        attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        int fd = (int)syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu,
                              i ? counters->fds[0] : -1, PERF_FLAG_FD_CLOEXEC);

        if (fd < 0) {
            int code = errno;

            pf_counters_close(counters);
            return -code;
        }
        counters->fds[counters->count++] = fd;
    }
    if (counters->count)
        ioctl(counters->fds[0], PERF_EVENT_IOC_ENABLE, 0);
    return 0;
}

void pf_counters_close(struct pf_counters *counters)
{
    while (counters->count)
        close(counters->fds[--counters->count]);
}

bool pf_reading_subtract(const struct pf_reading *now, const struct pf_reading *before,
                         struct pf_reading *delta)
{
    bool is_sound = now->running_ns > before->running_ns && now->enabled_ns > before->enabled_ns;

    delta->count = now->count;
    delta->enabled_ns = now->enabled_ns - before->enabled_ns;
    delta->running_ns = now->running_ns - before->running_ns;
    for (size_t i = 0; i < now->count; i++) {
        delta->values[i] = now->values[i] - before->values[i];
        is_sound &= now->values[i] >= before->values[i] && delta->values[i] < UINT64_MAX / 2;
    }
    return is_sound;
}

bool pf_counters_read(struct pf_counters *counters, struct pf_reading *delta)
{
    struct pf_reading now = {0};

    if (!counters->count || read(counters->fds[0], &now, sizeof now) <= 0 ||
        now.count != counters->count)
        return false;
    bool is_sound = pf_reading_subtract(&now, &counters->last, delta);

    counters->last = now;
    return is_sound;
}

const char *pf_counters_explain(int code)
{
    switch (code) {
    case EACCES:
    case EPERM:
        return "not permitted; run as root or with CAP_PERFMON";
    case ENOENT:
    case EOPNOTSUPP:
        return "the PMU does not support it";
    case EINVAL:
        return "the kernel does not accept its encoding, or has no counter for it";
    case EMFILE:
        return "too many open files; raise the limit with `ulimit -n`";
    default:
        return strerror(code);
    }
}
