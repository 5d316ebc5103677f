/* A tuple's bytes, shared out among the members. All its stripes travel at once. */
#include <sys/mman.h>

#include "store/compute/tuple.h"

typedef struct stripes {
    const manifest_t *manifest;
    size_t count;
} stripes_t;

static weir_status_t stripes_of(weir_bytes_t bytes, stripes_t *stripes)
{
    size_t count = (bytes.size - sizeof(manifest_t)) / sizeof(int32_t);
    if (bytes.size < sizeof(manifest_t) || count == 0 || count > WEIR_SEATS)
        return fail(WEIR_CORRUPT, "a tuple's list of stripes is damaged");
    *stripes = (stripes_t){bytes.data, count};
    return WEIR_OK;
}

static uint64_t stripe_start(stripes_t stripes, size_t index)
{
    uint64_t size = stripes.manifest->size;
    return size / stripes.count * index + MIN(index, size % stripes.count);
}

/* `whole` is what is put, or where it is got to. */
static weir_status_t move_all(weir_pool_t *pool, ask_type_t type, stripes_t stripes, char *whole)
{
    weir_request_t *requests[WEIR_SEATS] = {0};
    size_t sizes[WEIR_SEATS] = {0};
    const char row[] = "tuples:stripes";
    failure_t failure = {0};
    for (size_t i = 0; i < stripes.count; i++) {
        uint64_t start = stripe_start(stripes, i), size = stripe_start(stripes, i + 1) - start;
        const uint64_t column[] = {stripes.manifest->name[0], stripes.manifest->name[1], i};
        order_t order = {.type = type,
                         .by_seat = true,
                         .seat = stripes.manifest->seats[i],
                         .key = weir_key_bytes(row, strlen(row), column, sizeof column)};
        if (type == ASK_PUT && size > 0)
            order.body = (weir_bytes_t){whole + start, size};
        if (type == ASK_GET) {
            order.buffer = whole + start;
            order.capacity = size;
            order.size = &sizes[i];
        }
        failure_keep(&failure, pool_start(pool, &order, NULL, &requests[i]));
    }
    for (size_t i = 0; i < stripes.count; i++) {
        if (requests[i])
            failure_keep(&failure, weir_request_wait(requests[i], WEIR_FOREVER));
        weir_request_free(requests[i]);
        if (type == ASK_GET && sizes[i] != stripe_start(stripes, i + 1) - stripe_start(stripes, i))
            failure_keep(&failure, fail(WEIR_CORRUPT, "a tuple's stripe has the wrong size"));
    }
    return failure_raise(&failure);
}

/* A pool that has yet to seat anybody keeps the rows of seat 0 all the same. */
static void list_seats(weir_pool_t *pool, weir_buffer_t *out)
{
    HOLDING(pool->endpoint);
    size_t before = out->size;
    for (size_t i = 0; i < pool->layout.count; i++)
        if (pool->layout.members[i].wanted && !pool->layout.members[i].dead)
            weir_buffer_u32(out, pool->layout.members[i].seat);
    if (out->size == before)
        weir_buffer_u32(out, 0);
}

weir_status_t stripes_put(weir_pool_t *pool, int seat, weir_bytes_t data, weir_buffer_t *manifest)
{
    stripes_t stripes;
    weir_buffer_u64(manifest, pool->client);
    weir_buffer_u64(manifest, pool_next_token(pool));
    weir_buffer_u64(manifest, data.size);
    if (seat == WEIR_ANY_SEAT)
        list_seats(pool, manifest);
    else
        weir_buffer_u32(manifest, (uint32_t)seat);
    TRY(weir_buffer_status(manifest));
    TRY(stripes_of(buffer_contents(manifest), &stripes));
    weir_status_t status = move_all(pool, ASK_PUT, stripes, (char *)data.data);
    if (status == WEIR_FULL)
        stripes_drop(pool, buffer_contents(manifest));
    return status;
}

weir_status_t stripes_get(weir_pool_t *pool, weir_bytes_t manifest, weir_value_t **whole)
{
    stripes_t stripes;
    weir_value_t *value;
    *whole = NULL;
    TRY(stripes_of(manifest, &stripes));
    TRY(value_create(NULL, stripes.manifest->size, &value));
    weir_status_t status = move_all(pool, ASK_GET, stripes, value->data);
    if (status == WEIR_OK)
        *whole = value;
    else
        weir_value_release(value);
    return status;
}

/* Faulting in small pages would cost more than the copy that fills them. */
static void *allocate_to_fill(size_t size)
{
    const size_t huge_page = 2 << 20;
    void *data;
    if (size < 2 * huge_page)
        return malloc(size + 1);
    if (posix_memalign(&data, huge_page, size) != 0)
        return NULL;
    (void)madvise(data, size / huge_page * huge_page, MADV_HUGEPAGE);
    return data;
}

weir_status_t stripes_copy(weir_pool_t *pool, weir_bytes_t manifest, void **data, size_t *size)
{
    stripes_t stripes;
    TRY(stripes_of(manifest, &stripes));
    void *copy = allocate_to_fill(stripes.manifest->size);
    weir_status_t status = copy ? move_all(pool, ASK_GET, stripes, copy) : fail_memory();
    if (status != WEIR_OK) {
        free(copy);
        return status;
    }
    *data = copy;
    *size = stripes.manifest->size;
    return WEIR_OK;
}

void stripes_drop(weir_pool_t *pool, weir_bytes_t manifest)
{
    stripes_t stripes;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    if (stripes_of(manifest, &stripes) == WEIR_OK)
        (void)move_all(pool, ASK_DROP, stripes, NULL);
    failure_raise(&earlier);
}
