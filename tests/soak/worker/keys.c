/* A worker changes the keys of its own rows, DETAIL0 to DETAIL3. Key K is column K of row K / 6. */
#include <stdio.h>

#include <weir/tuples.h>

#include "worker.h"

enum { COLUMNS = 6, KEYS = 4 * COLUMNS };

typedef struct name {
    char row[64], column[16];
} name_t;

static uint64_t words[KEYS][MOST_WORDS];

static weir_key_t key_at(const command_t *command, uint64_t key, name_t *name)
{
    snprintf(name->row, sizeof name->row, "%s%d", command->detail, (int)key / COLUMNS);
    snprintf(name->column, sizeof name->column, "%d", (int)key);
    return weir_key(name->row, name->column);
}

static weir_status_t open_pool(const char *path, weir_pool_t **pool)
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.timeout = 2 * TIMEOUT;
    return weir_pool_open(pool, path, &options);
}

static weir_status_t get_key(weir_pool_t *pool, const command_t *command, uint64_t key)
{
    name_t name;
    weir_value_t *value = NULL;
    weir_status_t status = weir_get_value(pool, key_at(command, key, &name), 0, &value);
    if (status == WEIR_OK) {
        say("holds %" PRIu64 " %" PRIu64, key,
            stamp_of(weir_value_data(value), weir_value_size(value)));
        weir_value_release(value);
    } else if (status == WEIR_NOT_FOUND) {
        say("holds %" PRIu64 " none", key);
    } else {
        return report("unread", key, status);
    }
    return WEIR_OK;
}

/* Starts so many changes to different keys, and then waits for them. */
static void change_several(weir_pool_t *pool, const command_t *command, uint64_t first,
                           size_t count)
{
    weir_request_t *requests[KEYS] = {0};
    for (uint64_t stamp = first; stamp < first + count; stamp++) {
        name_t name;
        uint64_t index = (scramble(first) % KEYS + stamp - first) % KEYS;
        weir_key_t key = key_at(command, index, &name);
        weir_request_t **request = &requests[stamp - first];
        bool drops = scramble(~stamp) % 6 == 0;
        say("try %" PRIu64 " %" PRIu64 " %s", stamp, index, drops ? "drop" : "put");
        weir_status_t status = WEIR_OK;
        if (!sabotages("lose"))
            status = drops ? weir_drop_start(pool, key, NULL, request)
                           : weir_put_start(pool, key, words[index],
                                            stamp_fill(stamp, words[index]), 0, NULL, request);
        if (!*request)
            report("change", stamp, status);
    }
    for (size_t i = 0; i < count; i++) {
        if (requests[i])
            report("change", first + i, weir_request_wait(requests[i], WEIR_FOREVER));
        weir_request_free(requests[i]);
    }
}

weir_status_t change_keys(const command_t *command)
{
    weir_pool_t *pool;
    weir_status_t status = open_pool(command->place, &pool);
    if (status != WEIR_OK)
        return status;
    for (uint64_t turn = 0, stamp = command->first; turn < command->limit && !is_told(turn);) {
        size_t count = ++turn % 16 == 3 ? KEYS : 1 + scramble(stamp) % 3;
        change_several(pool, command, stamp, count);
        stamp += count;
        get_key(pool, command, scramble(stamp + 1) % KEYS);
    }
    weir_pool_close(pool);
    return WEIR_OK;
}

weir_status_t scan_keys(const command_t *command)
{
    weir_pool_t *pool;
    weir_status_t status = open_pool(command->place, &pool);
    if (status != WEIR_OK)
        return status;
    for (uint64_t key = 0; key < KEYS && status == WEIR_OK; key++)
        status = get_key(pool, command, key);
    weir_pool_close(pool);
    return status;
}

/* ---- Tuples, in a local pool ---- */

/* Each turn adds a tuple, and replaces the checkpoint. */
weir_status_t save_tuples(const command_t *command)
{
    weir_pool_t *pool = NULL;
    weir_status_t status = open_pool(NULL, &pool);
    for (uint64_t turn = 0; turn < command->limit && status == WEIR_OK; turn++) {
        uint64_t stamp = command->first + turn;
        say("try %" PRIu64, stamp);
        status = weir_tuple_put(pool, WEIR_ANY_SEAT, "tag", *words, stamp_fill(stamp, *words),
                                WEIR_TUPLE_CRITICAL);
        if (status == WEIR_OK)
            status = report("commit", stamp, weir_tuples_checkpoint(pool, command->place, NULL));
    }
    weir_pool_close(pool);
    return status;
}

weir_status_t scan_tuples(const command_t *command)
{
    weir_pool_t *pool = NULL;
    uint64_t count = 0;
    weir_status_t status = open_pool(NULL, &pool);
    if (status == WEIR_OK)
        status = weir_tuples_restore(pool, command->place, &count);
    for (uint64_t index = 0; index < count && status == WEIR_OK; index++) {
        weir_value_t *tuple;
        if ((status = weir_tuple_take(pool, WEIR_ANY_SEAT, "tag", 0, &tuple)) != WEIR_OK)
            break;
        say("step %" PRIu64 " %" PRIu64, index,
            stamp_of(weir_value_data(tuple), weir_value_size(tuple)));
        weir_value_release(tuple);
    }
    weir_pool_close(pool);
    return status;
}
