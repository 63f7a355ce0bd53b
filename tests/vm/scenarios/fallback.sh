# shellcheck shell=dash disable=SC2016
# Some kernels refuse bpf_perf_event_read_value. `counts`, in the same guest, checks the figures.

act() {
    has_read_value >helper.json
    pfbpf record -o live.db --duration 1s
}

judge() {
    report live
    if [ "$(cat helper.json)" = true ]; then
        skip "this kernel has bpf_perf_event_read_value, so the fallback did not run"
    fi
    expect "pfbpf notes a fallback exactly when the kernel refuses the helper" \
        '$live.notes | any(.topic == "counter_times")' '$helper | not'
}
