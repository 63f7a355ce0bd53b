/* What `pfbpf calibrate` found, and the JSON file that keeps it for the other commands. */
#ifndef PF_USER_HOST_CALIBRATION_H
#define PF_USER_HOST_CALIBRATION_H

#include "analysis/schema.h"
#include "user/error.h"

#define PF_CALIBRATION_PATH "/var/lib/pfbpf/calibration.json"

struct pf_calibration;

/*
 * Loads the file, and gives its speeds to the schema's nodes and tiers. With a NULL path it tries
 * PF_CALIBRATION_PATH, and if that is absent or of another host, succeeds with *calibration NULL.
 * Call it after pf_topology_new.
 */
int pf_calibration_load(const char *path, struct pf_schema *schema,
                        struct pf_calibration **calibration, struct pf_error *error);
void pf_calibration_free(struct pf_calibration *calibration);

/* Why this event failed the self-test as that signal, or NULL. The calibration may be NULL. */
const char *pf_calibration_why_failed(const struct pf_calibration *calibration,
                                      enum pf_signal signal, const char *event);

#endif
