/* What the spelling of an event says about where it was counted. Pure rules. */
#ifndef PF_USER_IMPORT_EVENT_NAME_H
#define PF_USER_IMPORT_EVENT_NAME_H

#include "user/import/limits.h"

#include <stdbool.h>

enum pf_privilege {
    PF_PRIVILEGE_ALL,
    PF_PRIVILEGE_USER,  /* :u */
    PF_PRIVILEGE_KERNEL /* :k */
};

enum {
    PF_PMU_NAME_SIZE = 64
};

struct pf_event_name {
    /* The same for every box or kind of core: "cycles", "uncore_cha/event=0x1/". */
    char common[PF_IMPORT_MAX_EVENT_BYTES + 1];
    char pmu[PF_PMU_NAME_SIZE]; /* "uncore_cha", "cpu_atom", or "" */
    int box;                    /* the number that ended the PMU's name, or -1 */
    bool is_uncore;
    bool is_hybrid; /* counted on one kind of core only */
    enum pf_privilege privilege;
};

/* Takes "name", "pmu/name/", "name [pmu]" and "UNC_NAME.3", with any modifiers. */
void pf_event_name_parse(const char *text, struct pf_event_name *name);

#endif
