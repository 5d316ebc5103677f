/* The end of `weir perf` that measures, and its tests. */
#ifndef WEIR_CLI_PERF_CLIENT_H
#define WEIR_CLI_PERF_CLIENT_H

#include "cli/perf/protocol.h"

/* The counts are WEIR_UNSET to leave them to each test. */
typedef struct load {
    uint64_t size, depth;
    uint64_t connections; /* that `idle` opens */
    double seconds;       /* for each test */
    bool registered;
} load_t;

typedef struct client {
    weir_endpoint_t *endpoint;
    weir_connection_t *connection;
    weir_contact_t contact;
    load_t load;

    /* Of the current test. */
    size_t size;
    uint64_t depth;
    area_t area;
    weir_region_key_t key; /* the server's region */
    uint64_t started, finished, goal;
    bool checking; /* every byte is compared, since the clock has stopped */
    weir_status_t status;
    char error[1024];
    weir_buffer_t reply;
} client_t;

typedef enum unit {
    ONE_WAY,
    MICROSECONDS,
    MILLIONS_A_SECOND,
    GIGABYTES_A_SECOND,
    BYTES_EACH
} unit_t;

typedef struct test {
    const char *name, *meaning;
    unit_t unit;
    role_t role;
    uint64_t size, least_size; /* the default, and the bounds */
    uint64_t depth;            /* the default; 0 if there is only ever one operation */
    bool fixed_size;
    /* Does `count` operations, to their end. */
    weir_status_t (*run)(client_t *client, uint64_t count);
} test_t;

/* Ends with a NULL name. */
extern const test_t perf_tests[];

/* `client` has its contact and load, and is otherwise zero. Close it even after a failure. */
weir_status_t client_open(client_t *client, weir_endpoint_options_t options);
void client_close(client_t *client);

/* Runs a test, verifies what it moved, and gives its figure. */
weir_status_t client_measure(client_t *client, const test_t *test, double *figure);

/* For the tests: calls the server. `number`, unless NULL, gets its reply. */
weir_status_t client_ask(client_t *client, const char *name, uint64_t *number);

/* For the tests' callbacks: keeps the first failure, with its text. */
void client_note(client_t *client, weir_status_t status);

#endif
