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

static size_t stripe_size(stripes_t stripes, size_t index)
{
    return stripe_start(stripes, index + 1) - stripe_start(stripes, index);
}

static weir_status_t check_size(size_t size, size_t listed)
{
    return size == listed ? WEIR_OK : fail(WEIR_CORRUPT, "a tuple's stripe has the wrong size");
}

/* The order's key refers to `column`. */
static order_t order_for(ask_type_t type, stripes_t stripes, size_t index, uint64_t column[3])
{
    static const char row[] = "tuples:stripes";
    memcpy(column, stripes.manifest->name, sizeof stripes.manifest->name);
    column[2] = index;
    return (order_t){.type = type,
                     .by_seat = true,
                     .seat = stripes.manifest->seats[index],
                     .key = weir_key_bytes(row, strlen(row), column, 3 * sizeof *column)};
}

/* One stripe on its way. A large one whose member is on this node is lent, and copied by two
 * cores. */
typedef struct move {
    char *data;
    size_t size, got;
    weir_value_t *lent;
    weir_request_t *request;
} move_t;

static weir_status_t fill_in_place(weir_pool_t *pool, order_t *put, move_t *move)
{
    far_body_t far = {move->size, NO_LOAN};
    order_t reserve = *put;
    reserve.type = ASK_RESERVE;
    reserve.body = (weir_bytes_t){&far, sizeof far};
    reserve.result = &move->lent;
    TRY(pool_call(pool, &reserve));
    if (!move->lent || move->lent->size != move->size)
        return fail_malformed();
    partner_copy(move->lent->data, move->data, move->size, kernel_streams(move->size));
    put->value = move->lent;
    put->body.data = move->lent->data;
    return WEIR_OK;
}

static weir_status_t move_start(weir_pool_t *pool, order_t order, move_t *move)
{
    bool in_place = move->size >= WORTH_A_PARTNER && pool_is_near(pool, &order);
    if (order.type == ASK_PUT) {
        order.body = (weir_bytes_t){move->data, move->size};
        if (in_place)
            TRY(fill_in_place(pool, &order, move));
    } else if (order.type == ASK_GET && in_place) {
        order.result = &move->lent;
    } else if (order.type == ASK_GET) {
        order.buffer = move->data;
        order.capacity = move->size;
        order.size = &move->got;
    }
    return pool_start(pool, &order, NULL, &move->request);
}

static weir_status_t move_finish(ask_type_t type, move_t *move)
{
    TRY(weir_request_wait(move->request, WEIR_FOREVER));
    if (type != ASK_GET)
        return WEIR_OK;
    TRY(check_size(move->lent ? move->lent->size : move->got, move->size));
    if (move->lent) /* the kernel has just cleared each new page, so that is in the cache */
        partner_copy(move->data, move->lent->data, move->size, false);
    return WEIR_OK;
}

/* `whole` is what is put, or where it is got to. */
static weir_status_t move_all(weir_pool_t *pool, ask_type_t type, stripes_t stripes, char *whole)
{
    move_t moves[WEIR_SEATS];
    failure_t failure = {0};
    for (size_t i = 0; i < stripes.count; i++) {
        uint64_t column[3];
        moves[i] = (move_t){.data = whole ? whole + stripe_start(stripes, i) : NULL,
                            .size = stripe_size(stripes, i)};
        failure_keep(&failure, move_start(pool, order_for(type, stripes, i, column), &moves[i]));
    }
    for (move_t *move = moves; move < moves + stripes.count; move++) {
        if (move->request)
            failure_keep(&failure, move_finish(type, move));
        weir_request_free(move->request);
        weir_value_release(move->lent);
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
    weir_value_t *value = NULL;
    *whole = NULL;
    TRY(stripes_of(manifest, &stripes));
    weir_status_t status;
    if (stripes.count == 1) { /* a member on this node lends it */
        uint64_t column[3];
        order_t order = order_for(ASK_GET, stripes, 0, column);
        order.result = &value;
        TRY(pool_call(pool, &order));
        status = check_size(value->size, stripes.manifest->size);
    } else {
        TRY(value_create(NULL, stripes.manifest->size, &value));
        status = move_all(pool, ASK_GET, stripes, value->data);
    }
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
