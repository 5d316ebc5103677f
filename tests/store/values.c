#include "values.h"

weir_key_t numbered(uint64_t number)
{
    static _Thread_local char row[32];
    snprintf(row, sizeof row, "key-%012llu", (unsigned long long)number);
    return weir_key(row, NULL);
}

void fill_pattern(void *data, size_t size, uint64_t seed)
{
    uint64_t word = random_next(&seed);
    for (size_t at = 0; at < size; at += 8, word += 0x9e3779b97f4a7c15) {
        if (size - at >= 8)
            memcpy((char *)data + at, &word, 8);
        else
            memcpy((char *)data + at, &word, size - at);
    }
}

bool has_pattern(const void *data, size_t size, uint64_t seed)
{
    uint64_t word = random_next(&seed);
    for (size_t at = 0; at < size; at += 8, word += 0x9e3779b97f4a7c15)
        if (size - at >= 8 ? memcmp((const char *)data + at, &word, 8) != 0
                           : memcmp((const char *)data + at, &word, size - at) != 0)
            return false;
    return true;
}

weir_status_t put_pattern(weir_pool_t *pool, weir_key_t key, size_t size, uint64_t seed)
{
    void *data = malloc(size + 1);
    REQUIRE(data);
    fill_pattern(data, size, seed);
    weir_status_t status = weir_put(pool, key, data, size);
    free(data);
    return status;
}

void require_pattern(weir_pool_t *pool, weir_key_t key, size_t size, uint64_t seed)
{
    void *data = malloc(size + 1);
    REQUIRE(data);
    size_t got;
    REQUIRE_OK(weir_get(pool, key, data, size, &got));
    REQUIRE_EQUAL(got, size);
    REQUIRE(has_pattern(data, size, seed));
    free(data);
}

static void transfer_numbered(weir_pool_t *pool, size_t count, size_t size, bool putting)
{
    char *data = calloc(count + 1, size);
    weir_request_t **requests = calloc(count + 1, sizeof *requests);
    REQUIRE(data && requests);
    for (size_t i = 0; i < count; i++) {
        char *value = data + i * size;
        if (putting)
            fill_pattern(value, size, i);
        REQUIRE_OK(
            putting ? weir_put_start(pool, numbered(i), value, size, 0, NULL, &requests[i])
                    : weir_get_start(pool, numbered(i), 0, value, size, NULL, NULL, &requests[i]));
    }
    REQUIRE_OK(weir_request_wait_all(requests, count, 120));
    for (size_t i = 0; i < count; i++) {
        REQUIRE(has_pattern(data + i * size, size, i));
        weir_request_free(requests[i]);
    }
    free((void *)requests);
    free(data);
}

void put_numbered(weir_pool_t *pool, size_t count, size_t size)
{
    transfer_numbered(pool, count, size, true);
}

void require_numbered(weir_pool_t *pool, size_t count, size_t size)
{
    transfer_numbered(pool, count, size, false);
}

weir_member_t member_at(weir_pool_t *pool, int seat)
{
    weir_pool_status_t *status;
    REQUIRE_OK(weir_pool_status(pool, 60, &status));
    weir_member_t sum = {0};
    for (size_t i = 0; i < status->member_count; i++) {
        const weir_member_t *member = &status->members[i];
        if (seat != WEIR_ANY_SEAT && member->seat != seat)
            continue;
        REQUIRE(member->answered);
        sum.values += member->values;
        sum.bytes += member->bytes;
        sum.replica_values += member->replica_values;
        sum.replica_bytes += member->replica_bytes;
        sum.memory_used += member->memory_used;
        sum.memory += member->memory;
        sum.clients += member->clients;
        sum.unpersisted += member->unpersisted;
    }
    free(status);
    return sum;
}

weir_member_t pool_totals(weir_pool_t *pool)
{
    return member_at(pool, WEIR_ANY_SEAT);
}

int primary_of(weir_pool_t *pool, weir_key_t key)
{
    int seat;
    size_t count;
    REQUIRE_OK(weir_locate(pool, key, &seat, 1, &count));
    return seat;
}

uint64_t operate_for_number(weir_pool_t *pool, const char *name, weir_key_t key)
{
    weir_value_t *reply;
    REQUIRE_OK(weir_operate(pool, name, key, NULL, 0, 0, &reply));
    REQUIRE_EQUAL(weir_value_size(reply), sizeof(uint64_t));
    uint64_t number = *(const uint64_t *)weir_value_data(reply);
    weir_value_release(reply);
    return number;
}
