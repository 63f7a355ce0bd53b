/* The options that say what the host is and what to count on it. */
#ifndef PF_USER_CMD_HARDWARE_H
#define PF_USER_CMD_HARDWARE_H

#include "user/cmd/args.h"
#include "user/pmu/hardware.h"

/*
 * Child parsers, whose input is a struct pf_hardware_options. The first has --cpu, --define-event,
 * --node-tier, --reserve-counters and --host-root. The second has those, and -e, --profile, --tier
 * and --calibration. Each sets the root to "" and the profile to full before it reads any option.
 */
extern const struct argp pf_hardware_argp;
extern const struct argp pf_counting_argp;

#endif
