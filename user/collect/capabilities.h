/* The calling thread's capabilities, as masks with a bit for each CAP_ number. */
#ifndef PF_USER_COLLECT_CAPABILITIES_H
#define PF_USER_COLLECT_CAPABILITIES_H

#include <linux/capability.h>
#include <stdint.h>

#define PF_CAPABILITY(number) (UINT64_C(1) << (number))

uint64_t pf_capabilities_effective(void);

/* Gives up all but `kept`, and passes none on: the inheritable and ambient sets become empty. */
int pf_capabilities_keep(uint64_t kept);

#endif
