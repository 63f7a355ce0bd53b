/* A sheet in the text formats of Prometheus and InfluxDB. */
#ifndef PF_USER_FLEET_FORMATS_H
#define PF_USER_FLEET_FORMATS_H

#include "user/fleet/sheet.h"

#include <stdio.h>

/* A page to scrape: exposition format 0.0.4, with no timestamps. */
void pf_sheet_print_prometheus(FILE *out, const struct pf_sheet *sheet);

/* Samples with timestamps, as promtool takes them for a backfill. The file must end in "# EOF". */
void pf_sheet_print_openmetrics(FILE *out, const struct pf_sheet *sheet);

/* Line protocol, with times in ns. All fields are floats, which every server takes. */
void pf_sheet_print_influx(FILE *out, const struct pf_sheet *sheet);

#endif
