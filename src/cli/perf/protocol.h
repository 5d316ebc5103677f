/* What the two ends of `weir perf` agree on. */
#ifndef WEIR_CLI_PERF_PROTOCOL_H
#define WEIR_CLI_PERF_PROTOCOL_H

#include <weir/rpc.h>

/* Starts a test. Takes a role, a size, and whether memory is registered rather than allocated;
 * gives the key of a region that holds SERVER_PATTERN, or 0. */
#define PERF_BEGIN "perf.begin"
/* Gives the count of messages so far, and fails unless each had its number in its first 8 bytes. */
#define PERF_COUNT "perf.count"
/* Fails unless the region holds CLIENT_PATTERN. Without one, has the messages that follow checked.
 */
#define PERF_CHECK "perf.check"
#define PERF_ECHO "echo"
/* Gives the server's resident bytes. */
#define PERF_MEMORY "perf.memory"

typedef enum role { ROLE_NONE, ROLE_ECHO, ROLE_SINK, ROLE_REGION } role_t;

enum { SERVER_PATTERN = 1, CLIENT_PATTERN = 2 };

#define PERF_SIZE_MAX ((uint64_t)1 << 30)

void pattern_fill(void *data, size_t size, unsigned pattern);
/* Looks at the bytes from `first` on. Fails with WEIR_CORRUPT. */
weir_status_t pattern_check(const void *data, size_t first, size_t size, unsigned pattern);

/* Memory that peers can reach. All zeros is none. */
typedef struct area {
    weir_region_t *region;
    void *data;
    size_t size;
    bool registered; /* from the C library, not from Weir */
} area_t;

weir_status_t area_open(area_t *area, weir_endpoint_t *endpoint, size_t size, bool registered,
                        unsigned pattern);
void area_close(area_t *area);

weir_status_t resident_bytes(uint64_t *bytes);

#endif
