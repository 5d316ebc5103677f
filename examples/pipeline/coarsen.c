/* An operator for weir_transform_blocks(), which a pool's servers load:
 *
 *   weir serve --pool /job7/pool --operators ./coarsen.so
 *
 * It averages runs of N doubles along a block's last dimension, and replies with them as floats.
 * N is its argument, a uint64_t. The last run of a row may be shorter. */
#include <weir/transform.h>

static weir_status_t coarsen(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_staged_block_t block;
    weir_status_t status = weir_operation_block(operation, WEIR_F64, sizeof(double), &block);
    if (status != WEIR_OK)
        return status;
    const weir_box_t *box = &block.heading->box;
    uint64_t run = block.arguments.size == sizeof run ? *(const uint64_t *)block.arguments.data : 0;
    if (run == 0 || box->ndim == 0)
        return operation->calls->fail(WEIR_INVALID, "coarsen takes an array, and a run's length");

    uint64_t width = box->count[box->ndim - 1];
    uint64_t means = block.count / width * ((width - 1) / run + 1);
    char *out = weir_operation_reply(operation, means * sizeof(float));
    if (!out)
        return WEIR_FULL;
    const double *values = block.data;
    for (uint64_t at = 0; at < block.count; out += sizeof(float)) {
        uint64_t left = width - at % width, length = left < run ? left : run;
        double sum = 0;
        for (uint64_t end = at + length; at < end; at++)
            sum += values[at];
        memcpy(out, &(float){(float)(sum / (double)length)}, sizeof(float));
    }
    return WEIR_OK;
}

WEIR_API weir_operator_plugin_fn weir_operator_plugin;

const weir_operator_t *weir_operator_plugin(void)
{
    static const weir_operator_t operators[] = {{"coarsen", coarsen, NULL}, {0}};
    return operators;
}
