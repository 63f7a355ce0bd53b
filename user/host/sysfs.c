#include "user/host/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Room for a list of every second CPU. */
#define LIST_BYTES (PF_MAX_CPUS * 3)

void pf_cpuset_add(struct pf_cpuset *set, int cpu)
{
    if (cpu >= 0 && cpu < PF_MAX_CPUS)
        set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

bool pf_cpuset_has(const struct pf_cpuset *set, int cpu)
{
    return cpu >= 0 && cpu < PF_MAX_CPUS && (set->words[cpu / 64] >> cpu % 64 & 1);
}

size_t pf_cpuset_count(const struct pf_cpuset *set)
{
    size_t count = 0;

    for (size_t i = 0; i < PF_MAX_CPUS / 64; i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

int pf_cpuset_next(const struct pf_cpuset *set, int after)
{
    for (int cpu = after + 1; cpu < PF_MAX_CPUS; cpu = (cpu | 63) + 1) {
        uint64_t rest = set->words[cpu / 64] >> cpu % 64;

        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

static int parse_member(const char **text, long *member)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return -EINVAL;
    *member = strtol(*text, &end, 10);
    *text = end;
    return *member < PF_MAX_CPUS ? 0 : -ERANGE;
}

int pf_cpuset_parse(struct pf_cpuset *set, const char *text)
{
    memset(set, 0, sizeof *set);
    while (*(text += strspn(text, ", \n"))) {
        long first = 0;
        int status = parse_member(&text, &first);
        long last = first;

        if (!status && *text == '-') {
            text++;
            status = parse_member(&text, &last);
        }
        if (status || last < first) {
            memset(set, 0, sizeof *set);
            return status ? status : -EINVAL;
        }
        for (long cpu = first; cpu <= last; cpu++)
            pf_cpuset_add(set, (int)cpu);
    }
    return 0;
}

char *pf_cpuset_format(const struct pf_cpuset *set, char *out, size_t size)
{
    size_t length = 0;

    *out = '\0';
    for (int cpu = pf_cpuset_next(set, -1); cpu >= 0 && length < size;
         cpu = pf_cpuset_next(set, cpu)) {
        int first = cpu;

        while (pf_cpuset_has(set, cpu + 1))
            cpu++;
        length += (size_t)snprintf(out + length, size - length, length ? ",%d" : "%d", first);
        if (cpu > first && length < size)
            length += (size_t)snprintf(out + length, size - length, "-%d", cpu);
    }
    return out;
}

/* A path that is too long comes out empty, so that it names no file. */
#define FORMAT_PATH(out, format)                                                                   \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        if ((size_t)vsnprintf((out), sizeof(out), (format), arguments) >= sizeof(out))             \
            (out)[0] = '\0';                                                                       \
        va_end(arguments);                                                                         \
    } while (0)

static int read_text(const char *path, char *out, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : 1;
    size_t length = 0;

    while (got > 0 && length + 1 < size && (got = read(fd, out + length, size - 1 - length)) > 0)
        length += (size_t)got;
    int status = got < 0 ? -errno : 0;

    if (fd >= 0)
        close(fd);
    while (length && (status || isspace((unsigned char)out[length - 1])))
        length--;
    out[length] = '\0';
    return status;
}

int pf_sysfs_read(char *out, size_t size, const char *path, ...)
{
    char name[PATH_MAX];

    FORMAT_PATH(name, path);
    return read_text(name, out, size);
}

int64_t pf_sysfs_number(int64_t fallback, const char *path, ...)
{
    char name[PATH_MAX];
    char text[32];
    char *end;

    FORMAT_PATH(name, path);
    read_text(name, text, sizeof text);
    long long value = strtoll(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);

    return end == text ? fallback : value;
}

int pf_sysfs_cpus(struct pf_cpuset *set, const char *path, ...)
{
    char name[PATH_MAX];
    char text[LIST_BYTES];

    FORMAT_PATH(name, path);
    int status = read_text(name, text, sizeof text);
    int parsed = pf_cpuset_parse(set, text);

    return status ? status : parsed;
}

bool pf_sysfs_exists(const char *path, ...)
{
    char name[PATH_MAX];

    FORMAT_PATH(name, path);
    return access(name, F_OK) == 0;
}

int pf_sysfs_list(struct pf_listing *listing, const char *pattern, const char *path, ...)
{
    char name[PATH_MAX];
    struct dirent **entries;

    FORMAT_PATH(name, path);
    *listing = (struct pf_listing){0};
    int count = scandir(name, &entries, NULL, versionsort);

    if (count < 0)
        return errno == ENOMEM ? -ENOMEM : 0;
    listing->names = (char **)calloc((size_t)count + 1, sizeof(char *));
    int status = listing->names ? 0 : -ENOMEM;

    for (int i = 0; i < count; i++) {
        if (!status && fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0 &&
            !(listing->names[listing->count++] = strdup(entries[i]->d_name)))
            status = -ENOMEM;
        free(entries[i]);
    }
    free((void *)entries);
    if (status)
        pf_listing_free(listing);
    return status;
}

void pf_listing_free(struct pf_listing *listing)
{
    for (size_t i = 0; listing->names && i < listing->count; i++)
        free(listing->names[i]);
    free((void *)listing->names);
    *listing = (struct pf_listing){0};
}
