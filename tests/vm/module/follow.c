/*
 * The mock cannot see a task's accesses. For one that reads a node at a time, as `pfbpf calibrate`
 * does, the node that it last bound memory to is as good.
 */
#include <asm/unistd.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "mock.h"

static void on_system_call(void *data, struct pt_regs *regs, long number)
{
    const void __user *mask = (const void __user *)regs->r10; /* the fourth argument */
    unsigned long nodes = 0;
    char profile[16];

    if (number != __NR_mbind || copy_from_user_nofault(&nodes, mask, sizeof(nodes)) || !nodes)
        return;
    snprintf(profile, sizeof(profile), "node%lu", __ffs(nodes));
    mock_ledger_bind(current->pid, profile);
}

int mock_follow_start(void)
{
    return mock_attach("sys_enter", on_system_call, TRACEPOINT_DEFAULT_PRIO);
}
