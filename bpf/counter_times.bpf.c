/* Never run: it loads only on a kernel that lets programs call bpf_perf_event_read_value. */
#include "vmlinux/core.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(int));
} pf_probed SEC(".maps");

SEC("raw_tp")
int pf_probe_times(void *context)
{
    struct bpf_perf_event_value reading;

    return (int)bpf_perf_event_read_value(&pf_probed, 0, &reading, sizeof(reading));
}
