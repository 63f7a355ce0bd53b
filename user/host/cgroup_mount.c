#include "user/host/cgroup_mount.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Fixed in the kernel: include/linux/proc_ns.h, and the first node of a kernfs. */
#define INITIAL_NAMESPACE_INODE 0xEFFFFFFBU
#define ROOT_CGROUP_INODE 1

const char *const pf_hierarchy_names[PF_HIERARCHY_COUNT + 1] = {"unified", "cpuacct", "cpu",
                                                                "memory",  "pids",    "auto"};

static bool has_word(const char *list, const char *word)
{
    for (const char *at = list; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (strcspn(at, ",") == strlen(word) && strncmp(at, word, strlen(word)) == 0)
            return true;
    }
    return false;
}

/* "3:cpu,cpuacct:/docker/1f2e", or "0::/init.scope" */
static void read_membership(char *line, struct pf_cgroup_mounts *mounts)
{
    const char *number = strsep(&line, ":");
    const char *controllers = strsep(&line, ":");

    if (!line)
        return;
    mounts->of[PF_HIERARCHY_UNIFIED].exists |= strcmp(number, "0") == 0;
    for (int i = PF_HIERARCHY_UNIFIED + 1; i < PF_HIERARCHY_COUNT; i++)
        mounts->of[i].exists |= has_word(controllers, pf_hierarchy_names[i]);
}

/* mountinfo writes blanks and backslashes as \ooo. */
static char *unescape(char *text)
{
    char *out = text;

    for (const char *in = text; *in; in++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return text;
}

/* What is left of `path` below `top`, which has no final slash; NULL if it is elsewhere. */
static const char *below(const char *path, const char *top)
{
    size_t length = strlen(top);

    if (strncmp(path, top, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length;
}

static int rank(const char *directory, const char *subtree, const char *root)
{
    return !*directory ? 0 : 1 + 2 * !*subtree + (below(directory, root) != NULL);
}

static void offer(struct pf_cgroup_mount *mount, const char *directory, const char *subtree,
                  const char *root)
{
    if (rank(directory, subtree, root) <= rank(mount->directory, mount->subtree, root))
        return;
    mount->exists = true;
    snprintf(mount->directory, sizeof(mount->directory), "%s", directory);
    snprintf(mount->subtree, sizeof(mount->subtree), "%s", subtree);
}

/* "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw" */
static void read_mount(char *line, const char *root, bool is_in_namespace,
                       struct pf_cgroup_mounts *mounts)
{
    char *tail = strstr(line, " - cgroup");
    char *head[5] = {0}, *kind[3] = {0};
    const char *directory, *subtree;
    struct stat status;

    if (!tail)
        return;
    *tail = '\0';
    tail += strlen(" - ");
    for (size_t i = 0; i < 5; i++)
        head[i] = strsep(&line, " ");
    for (size_t i = 0; i < 3; i++)
        kind[i] = strsep(&tail, " \n");
    if (!head[4] || !kind[2])
        return;
    directory = unescape(head[4]);
    subtree = strcmp(head[3], "/") == 0 ? "" : unescape(head[3]);
    /* In a namespace the subtree is relative to that: "/" is not the root, and "/../.." may be. */
    if (is_in_namespace) {
        if (stat(directory, &status) < 0 || status.st_ino != ROOT_CGROUP_INODE)
            return;
        subtree = "";
    }
    for (int i = 0; i < PF_HIERARCHY_COUNT; i++) {
        if (i == PF_HIERARCHY_UNIFIED
                ? strcmp(kind[0], "cgroup2") == 0
                : strcmp(kind[0], "cgroup") == 0 && has_word(kind[2], pf_hierarchy_names[i]))
            offer(&mounts->of[i], directory, subtree, root);
    }
}

void pf_cgroup_mounts_read(FILE *cgroups, FILE *mountinfo, const char *root, bool is_in_namespace,
                           struct pf_cgroup_mounts *mounts)
{
    char *line = NULL;
    size_t size = 0;

    memset(mounts, 0, sizeof(*mounts));
    while (cgroups && getline(&line, &size, cgroups) > 0)
        read_membership(line, mounts);
    while (mountinfo && getline(&line, &size, mountinfo) > 0)
        read_mount(line, root, is_in_namespace, mounts);
    free(line);
}

void pf_cgroup_mounts_find(const char *root, struct pf_cgroup_mounts *mounts)
{
    FILE *cgroups = fopen("/proc/self/cgroup", "re");
    FILE *mountinfo = fopen("/proc/self/mountinfo", "re");
    char real_root[PATH_MAX];
    struct stat status;

    pf_cgroup_mounts_read(cgroups, mountinfo, realpath(root, real_root) ? real_root : "",
                          stat("/proc/self/ns/cgroup", &status) == 0 &&
                              status.st_ino != INITIAL_NAMESPACE_INODE,
                          mounts);
    if (cgroups)
        fclose(cgroups);
    if (mountinfo)
        fclose(mountinfo);
}

int pf_cgroup_mount_join(const struct pf_cgroup_mount *mount, const char *path, char *out,
                         size_t size)
{
    const char *rest = below(path, mount->subtree);
    size_t length = strlen(path);

    if (*path != '/' || strstr(path, "/../") || (length >= 3 && !strcmp(path + length - 3, "/..")))
        return -EINVAL;
    if (!*mount->directory || !rest)
        return -ENOENT;
    if ((size_t)snprintf(out, size, "%s%s", mount->directory, strcmp(rest, "/") ? rest : "") >=
        size)
        return -ENAMETOOLONG;
    return 0;
}

int pf_cgroup_mounts_locate(const struct pf_cgroup_mounts *mounts, const char *typed,
                            char path[PATH_MAX])
{
    char directory[PATH_MAX];
    struct stat status;
    int found = 0;

    snprintf(path, PATH_MAX, "/%s", typed + strspn(typed, "/"));
    for (int i = 0; i < PF_HIERARCHY_COUNT; i++) {
        const struct pf_cgroup_mount *mount = &mounts->of[i];
        const char *rest = *mount->directory ? below(typed, mount->directory) : NULL;

        if (rest)
            snprintf(path, PATH_MAX, "%s%s", mount->subtree, *rest || *mount->subtree ? rest : "/");
    }
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    for (int i = 0; i < PF_HIERARCHY_COUNT; i++) {
        if (pf_cgroup_mount_join(&mounts->of[i], path, directory, sizeof(directory)) < 0)
            continue;
        if (stat(directory, &status) == 0 && S_ISDIR(status.st_mode))
            return 0;
        found = -ENOENT;
    }
    return found;
}

enum pf_hierarchy pf_cgroup_mounts_legacy(const struct pf_cgroup_mounts *mounts)
{
    for (enum pf_hierarchy i = PF_HIERARCHY_UNIFIED + 1; i < PF_HIERARCHY_COUNT; i++) {
        if (mounts->of[i].exists)
            return i;
    }
    return PF_HIERARCHY_UNIFIED;
}
