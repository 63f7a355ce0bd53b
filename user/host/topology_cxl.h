/* The part of the topology that finds CXL devices and decides which tier each node is of. */
#ifndef PF_USER_HOST_TOPOLOGY_CXL_H
#define PF_USER_HOST_TOPOLOGY_CXL_H

#include "user/host/topology.h"

/* The host's nodes must be filled, with those that have no CPUs of the unknown tier. */
int pf_topology_find_cxl(const char *root, struct pf_host *host, struct pf_topology *topology);

#endif
