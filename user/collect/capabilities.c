#include "user/collect/capabilities.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static int call(long number, struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3])
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};

    return syscall(number, &header, sets) < 0 ? -errno : 0;
}

uint64_t pf_capabilities_effective(void)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    call(SYS_capget, sets);
    return (uint64_t)sets[1].effective << 32 | sets[0].effective;
}

/* The kernel takes out of the ambient set whatever leaves the inheritable one. */
int pf_capabilities_keep(uint64_t kept)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    int status = call(SYS_capget, sets);

    for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
        sets[i].effective &= (uint32_t)(kept >> 32 * i);
        sets[i].permitted &= (uint32_t)(kept >> 32 * i);
        sets[i].inheritable = 0;
    }
    return status < 0 ? status : call(SYS_capset, sets);
}
