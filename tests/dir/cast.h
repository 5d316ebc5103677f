/* The processes and small helpers that the directory's tests share. */
#ifndef WEIR_TESTS_DIR_CAST_H
#define WEIR_TESTS_DIR_CAST_H

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/dir.h>

#include "support/checks.h"

#define LONG_LEASE 600.0
#define PATIENCE 60.0

weir_bytes_t text(const char *words);
bool holds(const weir_dir_entry_t *entry, const char *metadata);
/* A contact that leads nowhere, and that differs with the name. */
weir_contact_t contact_for(const char *name);

weir_dir_t *open_client(const char *location, double lease);
weir_dir_t *open_host(const char *location, double lease);

void require_metadata(weir_dir_t *dir, const char *path, const char *metadata);
/* These fetch the entry. */
size_t member_count(weir_dir_t *dir, const char *path);
uint64_t epoch_of(weir_dir_t *dir, const char *path);

typedef struct role {
    const char *location; /* NULL for $WEIR_DIRECTORY */
    double lease;
    bool host;
    bool other_node; /* under the shim */
} role_t;

/* A process that opens the directory at its first order, and answers each with a line:
 *
 *   open            ok
 *   hosting         yes or no
 *   join PATH NAME  its incarnation
 *   valid, lost     yes or no
 *   leave           ok
 *   create PATH     the status's name
 *   close           ok, and it ends */
child_t spawn_actor(role_t role);
const char *order(const child_t *actor, const char *line);
bool agrees(const child_t *actor, const char *question);

/* What a watch has been told. It requires that epochs rise. */
typedef struct sightings {
    atomic_uint calls;
    _Atomic uint64_t epoch; /* 0 while absent */
    atomic_size_t members;
    uint64_t highest;
    atomic_bool disordered;
} sightings_t;

void sight(const weir_dir_entry_t *entry, void *sightings);

#endif
