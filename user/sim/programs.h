/* The programs that scenarios run. They are made up: none is a trace of the software it recalls. */
#ifndef PF_USER_SIM_PROGRAMS_H
#define PF_USER_SIM_PROGRAMS_H

#include "user/sim/scenario.h"

extern const struct pf_sim_program pf_sim_service, pf_sim_busier_service, pf_sim_search,
    pf_sim_cached_service, pf_sim_proxy, pf_sim_daemon, pf_sim_encoder, pf_sim_scan, pf_sim_backup,
    pf_sim_writer, pf_sim_key_value, pf_sim_stencil, pf_sim_transform, pf_sim_mixed_flow,
    pf_sim_reused_grid, pf_sim_light_sweep, pf_sim_heavy_sweep, pf_sim_random_update;

#endif
