/* The promises that every backend keeps, and helpers for the tests of each. */
#ifndef WEIR_TESTS_PERSIST_CONFORMANCE_H
#define WEIR_TESTS_PERSIST_CONFORMANCE_H

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/persist/backend.h"
#include "store/persist/label.h"
#include "support/checks.h"

typedef struct variant {
    const char *url;
    /* The bytes that a pool takes there, and in *pieces its files or objects. */
    uint64_t (*usage)(const char *url, const char *pool, size_t *pieces);
    int wide_row;    /* columns enough to pass whatever is listed at a time */
    bool whole_rows; /* a crash leaves a row with all of a batch or none */
} variant_t;

int run_conformance(const variant_t *chosen);

backend_t open_backend(const char *url, const char *pool);
/* In the bucket "", and a shard that follows from the row. */
weir_stored_key_t key_of(const char *row, const char *column);

/* A value follows from its size and a seed. */
weir_status_t store_pattern(backend_t *backend, weir_stored_key_t key, size_t size, uint64_t seed);
/* Requires the right bytes if the load succeeds. */
weir_status_t load_pattern(backend_t *backend, weir_stored_key_t key, size_t size, uint64_t seed);
weir_status_t flush(backend_t *backend);
void take_over(backend_t *backend);
weir_status_t count_keys(backend_t *backend, size_t *count);

/* What the fixtures of version 1 hold, in the pool FIXTURE_POOL. */
#define FIXTURE_POOL "/job7/Pool"
void require_fixture(backend_t *backend);

#endif
