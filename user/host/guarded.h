/* Opens files that a container or an unprivileged user may have planted. */
#ifndef PF_USER_HOST_GUARDED_H
#define PF_USER_HOST_GUARDED_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * These take the directory `root` for /, so that neither ".." nor a link leads out of it. They
 * return a descriptor or a negative errno.
 */
int pf_guarded_open_directory(int root, const char *path);

/*
 * For reading, and only if it is a regular file (else -EINVAL): a FIFO would block, and opening a
 * device may act on it. Without `follow_links`, a link anywhere in the path gives -ELOOP.
 */
int pf_guarded_open_file(int root, const char *path, bool follow_links, struct stat *info);

/* The same for a descriptor that was opened with O_PATH, which it closes. */
int pf_guarded_reopen(int handle, struct stat *info);

#endif
