/* Which cgroup hierarchies the host has, and where they are mounted. */
#ifndef PF_USER_HOST_CGROUP_MOUNT_H
#define PF_USER_HOST_CGROUP_MOUNT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* Cgroup v2, or the v1 hierarchy that holds a controller. */
enum pf_hierarchy {
    PF_HIERARCHY_UNIFIED,
    PF_HIERARCHY_CPUACCT,
    PF_HIERARCHY_CPU,
    PF_HIERARCHY_MEMORY,
    PF_HIERARCHY_PIDS,
    PF_HIERARCHY_COUNT,
    PF_HIERARCHY_AUTO = PF_HIERARCHY_COUNT
};

extern const char *const pf_hierarchy_names[PF_HIERARCHY_COUNT + 1];

struct pf_cgroup_mount {
    bool exists;              /* the kernel has this hierarchy, mounted here or not */
    char directory[PATH_MAX]; /* "" if it is not mounted here */
    char subtree[PATH_MAX];   /* the cgroup at the top of the mount; "" for the root */
};

struct pf_cgroup_mounts {
    struct pf_cgroup_mount of[PF_HIERARCHY_COUNT];
};

/*
 * `root` is "" for the live host; otherwise mounts below it come first. A mount that shows
 * nothing but a cgroup namespace is of no use for the host's paths, and is left out.
 */
void pf_cgroup_mounts_find(const char *root, struct pf_cgroup_mounts *mounts);

/* The same from the text of /proc/self/cgroup and /proc/self/mountinfo. */
void pf_cgroup_mounts_read(FILE *cgroups, FILE *mountinfo, const char *root, bool is_in_namespace,
                           struct pf_cgroup_mounts *mounts);

/*
 * The directory of the cgroup at `path`, which is from the hierarchy's true root, as in a snapshot.
 * -ENOENT if no mount shows it; -EINVAL if the path has a ".." or is not absolute.
 */
int pf_cgroup_mount_join(const struct pf_cgroup_mount *mount, const char *path, char *out,
                         size_t size);

/*
 * Turns what a user typed into a path as in a snapshot: from the root, with or without its first
 * slash, or a directory in a mount. -ENOENT if the mounts show that there is no such cgroup.
 */
int pf_cgroup_mounts_locate(const struct pf_cgroup_mounts *mounts, const char *typed,
                            char path[PATH_MAX]);

/* The v1 hierarchy that best tells containers apart, or PF_HIERARCHY_UNIFIED if there is none. */
enum pf_hierarchy pf_cgroup_mounts_legacy(const struct pf_cgroup_mounts *mounts);

#endif
