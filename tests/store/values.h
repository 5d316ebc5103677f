/* Values that can be checked from their seed, and other things that the store's tests share. */
#ifndef WEIR_TESTS_STORE_VALUES_H
#define WEIR_TESTS_STORE_VALUES_H

#include <signal.h>
#include <stdlib.h>

#include "support/servers.h"

#define PROBE_PLUGIN BUILD_DIR "/tests/weir-operator-probe.so"
#define WITH_PROBES "--operators " PROBE_PLUGIN

#define POOL_OPTIONS(...)                                                                          \
    (&(weir_pool_options_t){.size = sizeof(weir_pool_options_t), .timeout = 60, __VA_ARGS__})

/* The 1D key "key-NUMBER", valid until this thread's next call. */
weir_key_t numbered(uint64_t number);

void fill_pattern(void *data, size_t size, uint64_t seed);
bool has_pattern(const void *data, size_t size, uint64_t seed);
weir_status_t put_pattern(weir_pool_t *pool, weir_key_t key, size_t size, uint64_t seed);
void require_pattern(weir_pool_t *pool, weir_key_t key, size_t size, uint64_t seed);

/* The keys numbered below `count`, each with its number as its seed. */
void put_numbered(weir_pool_t *pool, size_t count, size_t size);
void require_numbered(weir_pool_t *pool, size_t count, size_t size);

/* The figures of all members, added up; or of the one at a seat. */
weir_member_t pool_totals(weir_pool_t *pool);
weir_member_t member_at(weir_pool_t *pool, int seat);
int primary_of(weir_pool_t *pool, weir_key_t key);

/* Runs an operator whose reply is a number. */
uint64_t operate_for_number(weir_pool_t *pool, const char *name, weir_key_t key);

#endif
