/* Serves /metrics and /healthz. */
#ifndef PF_USER_FLEET_SERVER_H
#define PF_USER_FLEET_SERVER_H

#include "user/fleet/follower.h"

#include <netdb.h>

struct pf_address {
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
};

/* "PORT", "HOST:PORT" or "[ADDRESS]:PORT". With no host it is loopback. */
int pf_address_parse(const char *text, struct pf_address *address, struct pf_error *error);

/* Loads libmicrohttpd, which pf_server_run needs. */
int pf_server_load(struct pf_error *error);

/* Returns a listening socket. If the port is "0", it becomes the one that the kernel chose. */
int pf_server_listen(struct pf_address *address, struct pf_error *error);

/* Takes the socket, and serves until the recorder ends. `interval_ns` is the recorder's. */
int pf_server_run(int socket_fd, struct pf_follower *follower, int64_t interval_ns,
                  struct pf_error *error);

#endif
