/* The loader of migrate.bpf.c. Private to placement.c. */
#ifndef PF_USER_HOST_PLACEMENT_TRACE_H
#define PF_USER_HOST_PLACEMENT_TRACE_H

#include "bpf/migrate_abi.h"

#include <stdbool.h>
#include <stdint.h>

struct pf_migrations;

/*
 * With `by_folio` it learns each page's owner and nodes, which takes fentry; without, it has only
 * the tracepoint. NULL if the kernel or our privileges do not allow it.
 */
struct pf_migrations *pf_migrations_new(bool by_folio);
void pf_migrations_free(struct pf_migrations *migrations);

typedef int (*pf_migrations_fn)(const struct pf_migrate_key *key, uint64_t pages, void *context);

/* Hands over what has moved since the call before. Returns the callback's first failure. */
int pf_migrations_take(struct pf_migrations *migrations, pf_migrations_fn take, void *context);

#endif
