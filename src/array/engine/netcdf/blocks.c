#include "blocks.h"

/* Precedes each block in a parcel. The ranks of one program share a byte order. */
typedef struct label {
    uint64_t index, bytes;
} label_t;

typedef struct delivery {
    int rank;
    label_t label;
    const unsigned char *data;
} delivery_t;

static const uint64_t origin[WEIR_MAX_DIMS];

weir_status_t parcel_reserve(parcel_t *parcel, size_t capacity)
{
    if (capacity <= parcel->capacity)
        return WEIR_OK;
    capacity = MAX(capacity, parcel->capacity + parcel->capacity / 2);
    unsigned char *data = realloc(parcel->data, capacity);
    if (!data)
        return fail_memory();
    *parcel = (parcel_t){data, parcel->size, capacity};
    return WEIR_OK;
}

/* Keeps every block aligned within its parcel. */
static uint64_t padded(uint64_t bytes)
{
    return (bytes + sizeof(label_t) - 1) / sizeof(label_t) * sizeof(label_t);
}

weir_status_t parcel_add(parcel_t *parcel, const weir_block_t *block, const void *data)
{
    label_t label = {block->index, block->bytes};
    size_t size = sizeof label + padded(block->bytes);
    TRY(parcel_reserve(parcel, parcel->size + size));
    unsigned char *to = parcel->data + parcel->size;
    memset(to + size - sizeof label, 0, sizeof label);
    memcpy(to, &label, sizeof label);
    if (block->bytes)
        memcpy(to + sizeof label, data, block->bytes);
    parcel->size += size;
    return WEIR_OK;
}

static int compare_deliveries(const void *first, const void *second)
{
    const delivery_t *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->label.index > b->label.index) - (a->label.index < b->label.index);
}

/* Counts the blocks, and lists them too unless `deliveries` is NULL. */
static size_t unpack(const weir_bytes_t *parcels, int ranks, delivery_t *deliveries)
{
    size_t count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const unsigned char *data = parcels[rank].data;
        label_t label;
        for (size_t at = 0; at + sizeof label <= parcels[rank].size; at += padded(label.bytes)) {
            memcpy(&label, data + at, sizeof label);
            at += sizeof label;
            if (label.bytes > parcels[rank].size - at)
                break;
            if (deliveries)
                deliveries[count] = (delivery_t){rank, label, data + at};
            count++;
        }
    }
    return count;
}

weir_status_t blocks_open(blocks_t *blocks, const weir_bytes_t *parcels, int ranks)
{
    blocks->count = unpack(parcels, ranks, NULL);
    blocks->deliveries = calloc(blocks->count + 1, sizeof *blocks->deliveries);
    if (!blocks->deliveries)
        return fail_memory();
    unpack(parcels, ranks, blocks->deliveries);
    qsort(blocks->deliveries, blocks->count, sizeof *blocks->deliveries, compare_deliveries);
    return WEIR_OK;
}

void blocks_close(blocks_t *blocks)
{
    free(blocks->deliveries);
}

const void *blocks_find(const blocks_t *blocks, const weir_block_t *block)
{
    delivery_t key = {.rank = block->rank, .label.index = block->index};
    const delivery_t *found =
        bsearch(&key, blocks->deliveries, blocks->count, sizeof key, compare_deliveries);
    return found && found->label.bytes == block->bytes ? found->data : NULL;
}

const void *blocks_whole(const blocks_t *blocks, const weir_variable_t *variable)
{
    if (!variable->block_count)
        return NULL;
    const weir_block_t *winner = variable->blocks[0];
    for (size_t i = 1; i < variable->block_count && variable->blocks[i]->rank == winner->rank; i++)
        winner = variable->blocks[i];
    for (int d = 0; d < variable->ndim; d++)
        if (winner->count[d] != variable->shape[d])
            return NULL;
    return blocks_find(blocks, winner);
}

static void place(const weir_variable_t *variable, const weir_block_t *block, size_t element_size,
                  const void *data, void *out)
{
    if (block->bytes)
        host->copy_box(variable->ndim, element_size, block->start, block->count, out, origin,
                       variable->shape, data, block->start, block->count);
}

void blocks_assemble(const blocks_t *blocks, const weir_variable_t *variable, void *out)
{
    /* The winners go last: ranks from the highest down, and each rank's blocks in order. */
    const weir_block_t *const *list = variable->blocks;
    for (size_t end = variable->block_count, first; end > 0; end = first) {
        for (first = end - 1; first > 0 && list[first - 1]->rank == list[first]->rank;)
            first--;
        for (size_t i = first; i < end; i++)
            place(variable, list[i], host->type_size(variable->type), blocks_find(blocks, list[i]),
                  out);
    }
}

bool blocks_leave_gap(const weir_variable_t *variable, size_t volume, unsigned char *room)
{
    unsigned char *covered = memset(room, 0, volume), *ones = memset(room + volume, 1, volume);
    for (size_t i = 0; i < variable->block_count; i++)
        place(variable, variable->blocks[i], 1, ones, covered);
    return memchr(covered, 0, volume) != NULL;
}
