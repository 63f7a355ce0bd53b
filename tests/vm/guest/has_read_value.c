/* Prints whether this kernel lets a tracing program call bpf_perf_event_read_value. */
#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    static char log[4096];
    const struct bpf_insn call[] = {
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value},
        {.code = BPF_JMP | BPF_EXIT},
    };
    union bpf_attr attr = {
        .prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
        .insn_cnt = 2,
        .insns = (uintptr_t)call,
        .license = (uintptr_t) "GPL",
        .log_level = 1,
        .log_size = sizeof(log),
        .log_buf = (uintptr_t)log,
    };

    /* The call has no arguments, which the verifier minds only once it has accepted the helper. */
    syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
    if (strstr(log, "R1 type=ctx")) {
        puts("true");
    } else if (strstr(log, "unknown func") || strstr(log, "cannot use helper")) {
        puts("false");
    } else {
        fprintf(stderr, "unexpected answer: %s\n%s", strerror(errno), log);
        return 1;
    }
    return 0;
}
