#include "array/engine/file/deposit.h"

static weir_status_t open_output(void *output)
{
    return output_ready(output);
}

weir_status_t deposit_open(deposit_t *deposit, const segment_t *segment, bool early)
{
    const spread_t *spread = &deposit->spread;
    deposit->segment = *segment;
    deposit->output_count = spread->choice_count + (spread->lasting > 0);
    deposit->lasting = &deposit->outputs[spread->lasting ? spread->choice_count : 0];
    for (size_t i = 0; i < deposit->output_count; i++)
        TRY(output_open(&deposit->outputs[i], &deposit->tools, &spread->choices[i]));
    deposit_turn(deposit, 0);
    /* Otherwise a node whose own file is slow would have no other to compare it with. */
    for (size_t i = 0; spread->choice_count > 1 && i < spread->choice_count; i++)
        output_probe(&deposit->outputs[i]);
    if (early)
        opener_start(&deposit->opener, open_output, deposit->outputs);
    return WEIR_OK;
}

void deposit_turn(deposit_t *deposit, uint64_t earlier_steps)
{
    opener_await(&deposit->opener);
    deposit->earlier_steps = earlier_steps;
    deposit->segment.serial = deposit->spread.lasting ? earlier_steps : 0;
    for (size_t i = 0; i < deposit->output_count; i++)
        output_turn(&deposit->outputs[i], &deposit->segment);
}

weir_status_t deposit_block(deposit_t *deposit, const weir_variable_t *variable,
                            const weir_block_t *block, const void *data, tally_t *tally)
{
    spread_t *spread = &deposit->spread;
    opener_await(&deposit->opener);
    if (variable->constant && spread->lasting)
        return output_block(deposit->lasting, variable, block, data, tally);
    if (spread->choice_count == 1)
        return output_block(deposit->outputs, variable, block, data, tally);
    double began = clock_now();
    output_t *output = &deposit->outputs[spread_choose(spread, block->bytes, began)];
    weir_status_t status = output_block(output, variable, block, data, tally);
    gauge_end(&output->choice->state->gauge, block->bytes, began, clock_now());
    return status;
}

weir_status_t deposit_seal(deposit_t *deposit, weir_buffer_t *placement, bool record_follows)
{
    opener_await(&deposit->opener);
    size_t shares = 0;
    for (size_t i = 0; i < deposit->output_count; i++)
        shares += deposit->outputs[i].begun;
    weir_buffer_clear(placement);
    weir_buffer_varint(placement, shares);
    /* Constants come first, since a reader of an expired step finds only their share. */
    for (size_t i = deposit->output_count; i-- > 0;) {
        output_t *output = &deposit->outputs[i];
        if (!output->begun)
            continue;
        TRY(output_seal(output, placement));
        if (record_follows && output == deposit->lasting && deposit->spread.choice_count == 1)
            continue;
        double began = clock_now();
        TRY(output_flush(output));
        gauge_end(&output->choice->state->gauge, 0, began, clock_now());
    }
    return weir_buffer_status(placement);
}

void deposit_settle(deposit_t *deposit, bool keep)
{
    opener_await(&deposit->opener);
    for (size_t i = 0; i < deposit->output_count; i++)
        output_settle(&deposit->outputs[i], keep);
    spread_end_step(&deposit->spread, deposit->earlier_steps + 1);
}

void deposit_close(deposit_t *deposit)
{
    opener_await(&deposit->opener);
    for (size_t i = 0; i < deposit->output_count; i++)
        output_close(&deposit->outputs[i]);
    packer_close(deposit->tools.packer);
    spread_close(&deposit->spread);
}
