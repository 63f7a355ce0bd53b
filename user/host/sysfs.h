/*
 * Small files in sysfs and procfs, and the CPU lists that they hold. Paths are printf formats, and
 * begin with a root that is "" on the live host and a fixture's directory in tests.
 */
#ifndef PF_USER_HOST_SYSFS_H
#define PF_USER_HOST_SYSFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PF_MAX_CPUS = 8192 /* the kernel's own limit */
};

/* CPUs or nodes. All zeros is the empty set. */
struct pf_cpuset {
    uint64_t words[PF_MAX_CPUS / 64];
};

/* "0-3,8"; "" is the empty set. -EINVAL if malformed, -ERANGE past the limit. */
int pf_cpuset_parse(struct pf_cpuset *set, const char *text);
char *pf_cpuset_format(const struct pf_cpuset *set, char *out, size_t size);

void pf_cpuset_add(struct pf_cpuset *set, int cpu);
bool pf_cpuset_has(const struct pf_cpuset *set, int cpu);
size_t pf_cpuset_count(const struct pf_cpuset *set);

/* The lowest member above `after`, or -1. */
int pf_cpuset_next(const struct pf_cpuset *set, int after);

#define PF_FOR_EACH_CPU(cpu, set)                                                                  \
    for (int(cpu) = pf_cpuset_next((set), -1); (cpu) >= 0; (cpu) = pf_cpuset_next((set), (cpu)))

/* The start of the file, without trailing blanks. On failure `out` is "". */
__attribute__((format(printf, 3, 4))) int pf_sysfs_read(char *out, size_t size, const char *path,
                                                        ...);

/* The number that the file starts with, or `fallback`. */
__attribute__((format(printf, 2, 3))) int64_t pf_sysfs_number(int64_t fallback, const char *path,
                                                              ...);

/* On failure the set is empty. */
__attribute__((format(printf, 2, 3))) int pf_sysfs_cpus(struct pf_cpuset *set, const char *path,
                                                        ...);

__attribute__((format(printf, 1, 2))) bool pf_sysfs_exists(const char *path, ...);

struct pf_listing {
    char **names;
    size_t count;
};

/* The entries that match a shell pattern, with node2 before node10. No directory, no entries. */
__attribute__((format(printf, 3, 4))) int pf_sysfs_list(struct pf_listing *listing,
                                                        const char *pattern, const char *path, ...);
void pf_listing_free(struct pf_listing *listing);

#endif
