/* Operators on a value that is a C-order array: cutting a box out of it, sampling one and scanning
 * one. */
#include "store/compute/compute.h"

typedef struct boxes {
    int ndim;
    uint64_t start[SCAN_MAX_DIMS], count[SCAN_MAX_DIMS];
    uint64_t held_count[SCAN_MAX_DIMS], held_start[SCAN_MAX_DIMS];
    weir_bytes_t held;
} boxes_t;

/* The arguments start with the number of dimensions, and for each the box's start and count and the
 * array's. */
static weir_status_t open_boxes(weir_operation_t *operation, weir_cursor_t *in, boxes_t *boxes)
{
    *in = weir_cursor(operation->arguments.data, operation->arguments.size);
    boxes->ndim = weir_cursor_u8(in);
    for (int d = 0; d < MIN(boxes->ndim, SCAN_MAX_DIMS); d++) {
        boxes->start[d] = weir_cursor_varint(in);
        boxes->count[d] = weir_cursor_varint(in);
        boxes->held_start[d] = weir_cursor_varint(in);
        boxes->held_count[d] = weir_cursor_varint(in);
    }
    if (in->failed || boxes->ndim > SCAN_MAX_DIMS)
        return fail(WEIR_INVALID, "the box is malformed");
    return weir_row_get(operation, operation->key.column, &boxes->held);
}

static scan_piece_t piece_of(const boxes_t *boxes)
{
    return (scan_piece_t){boxes->start, boxes->count, boxes->held_start, boxes->held_count,
                          boxes->held};
}

static weir_status_t cut(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_cursor_t in;
    boxes_t boxes;
    TRY(open_boxes(operation, &in, &boxes));
    size_t element_size = weir_cursor_u8(&in), size = element_size;
    scan_piece_t piece = piece_of(&boxes);
    if (element_size == 0 || !scan_piece_is_held(boxes.ndim, element_size, &piece))
        return fail(WEIR_CORRUPT, "the box reaches outside its block");
    for (int d = 0; d < boxes.ndim; d++)
        size *= boxes.count[d];
    void *out = weir_operation_reply(operation, size);
    if (!out)
        return WEIR_FULL;
    box_copy(boxes.ndim, element_size, boxes.start, boxes.count, out, boxes.start, boxes.count,
             boxes.held.data, boxes.held_start, boxes.held_count);
    return WEIR_OK;
}

/* After the boxes come the stored type, the wanted one, and a stride for each dimension. */
static weir_status_t sample(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_cursor_t in;
    boxes_t boxes;
    TRY(open_boxes(operation, &in, &boxes));
    weir_type_t stored = weir_cursor_u8(&in), wanted = weir_cursor_u8(&in);
    size_t size = weir_type_size(wanted);
    if (size == 0 || size > weir_type_size(stored) || !convert_is_possible(stored, wanted))
        return fail(WEIR_INVALID, "the sample's types are malformed");
    scan_piece_t piece = piece_of(&boxes);
    if (!scan_piece_is_held(boxes.ndim, weir_type_size(stored), &piece))
        return fail(WEIR_CORRUPT, "the box reaches outside its block");

    uint64_t count[SCAN_MAX_DIMS];
    strided_t from = strided_packed(boxes.held.data, stored, boxes.ndim, boxes.held_count);
    for (int d = 0; d < boxes.ndim; d++) {
        uint64_t stride = weir_cursor_varint(&in);
        if (stride == 0)
            return fail(WEIR_INVALID, "the sample's strides are malformed");
        count[d] = (boxes.count[d] - 1) / stride + 1;
        size *= count[d];
        from.data += (int64_t)(boxes.start[d] - boxes.held_start[d]) * from.strides[d];
        from.strides[d] *= count[d] > 1 ? (int64_t)stride : 0;
    }
    void *out = weir_operation_reply(operation, size);
    if (!out)
        return WEIR_FULL;
    strided_t to = strided_packed(out, wanted, boxes.ndim, count);
    return strided_copy(boxes.ndim, count, &to, &from);
}

static weir_status_t scan(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_cursor_t in;
    boxes_t boxes;
    TRY(open_boxes(operation, &in, &boxes));
    scan_piece_t piece = piece_of(&boxes);
    weir_buffer_t answer = {0};
    weir_status_t status =
        scan_answer((weir_bytes_t){in.next, in.left}, boxes.ndim, &piece, &answer);
    if (status == WEIR_OK)
        status = operation_append(operation, answer.data, answer.size);
    weir_buffer_free(&answer);
    return status;
}

const weir_operator_t block_operators[] = {{"weir.block.cut", cut, NULL},
                                           {"weir.block.sample", sample, NULL},
                                           {"weir.block.scan", scan, NULL},
                                           {0}};
