#include "user/host/guarded.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_in_root(int root, const char *path, unsigned flags, bool follow_links)
{
    struct open_how how = {.flags = flags | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT |
                                      (follow_links ? RESOLVE_NO_MAGICLINKS : RESOLVE_NO_SYMLINKS)};
    long fd = syscall(SYS_openat2, root, path, &how, sizeof(how));

    return fd < 0 ? -errno : (int)fd;
}

int pf_guarded_open_directory(int root, const char *path)
{
    return open_in_root(root, path, O_RDONLY | O_DIRECTORY, true);
}

int pf_guarded_reopen(int handle, struct stat *info)
{
    char path[32];
    int fd = -EINVAL;

    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    if (fstat(handle, info) == 0 && S_ISREG(info->st_mode)) {
        /* O_NONBLOCK, or the owner could stall us with a lease. */
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0)
            fd = -errno;
    }
    close(handle);
    return fd;
}

int pf_guarded_open_file(int root, const char *path, bool follow_links, struct stat *info)
{
    int handle = open_in_root(root, path, O_PATH, follow_links);

    return handle < 0 ? handle : pf_guarded_reopen(handle, info);
}
