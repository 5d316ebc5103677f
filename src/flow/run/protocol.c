#include "flow/run/protocol.h"

static void buffer_optional(weir_buffer_t *out, const char *text)
{
    weir_buffer_text(out, text ? text : "");
}

static const char *cursor_optional(weir_cursor_t *in)
{
    const char *text = weir_cursor_text(in);
    return *text ? text : NULL;
}

static void launch_encode(weir_buffer_t *out, const weir_launch_options_t *launch)
{
    buffer_words(out, launch->command);
    buffer_words(out, launch->launcher_command);
    buffer_words(out, launch->environment);
    const char *texts[] = {launch->launcher, launch->host, launch->folder, launch->log,
                           launch->tag};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_optional(out, texts[i]);
    weir_buffer_varint(out, (uint64_t)launch->ranks);
    weir_buffer_varint(out, (uint64_t)launch->cores);
}

static void launch_decode(weir_cursor_t *in, weir_launch_options_t *launch, scratch_t *memory)
{
    *launch = (weir_launch_options_t){.size = sizeof *launch};
    launch->command = cursor_words(in, memory);
    launch->launcher_command = cursor_words(in, memory);
    launch->environment = cursor_words(in, memory);
    const char **texts[] = {&launch->launcher, &launch->host, &launch->folder, &launch->log,
                            &launch->tag};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = cursor_optional(in);
    launch->ranks = (int)weir_cursor_varint(in);
    launch->cores = (int)weir_cursor_varint(in);
}

void order_encode(weir_buffer_t *out, const order_t *order)
{
    weir_buffer_u64(out, order->id);
    weir_buffer_f64(out, order->time_limit);
    weir_buffer_f64(out, order->grace);
    weir_buffer_u8(out, order->has_tunnel);
    buffer_optional(out, order->config);
    launch_encode(out, &order->launch);
    size_t count = 0;
    while (order->launch.companions && order->launch.companions[count])
        count++;
    weir_buffer_varint(out, count);
    for (size_t i = 0; i < count; i++)
        launch_encode(out, order->launch.companions[i]);
}

void order_decode(weir_cursor_t *in, order_t *order, scratch_t *memory)
{
    order->id = weir_cursor_u64(in);
    order->time_limit = weir_cursor_f64(in);
    order->grace = weir_cursor_f64(in);
    order->has_tunnel = weir_cursor_u8(in);
    order->config = cursor_optional(in);
    launch_decode(in, &order->launch, memory);
    size_t count = weir_cursor_count(in, 1);
    if (count == 0)
        return;
    weir_launch_options_t *others = scratch_take(memory, count * sizeof *others);
    const weir_launch_options_t **list = scratch_take(memory, (count + 1) * sizeof(void *));
    in->failed |= !others || !list;
    if (!others || !list)
        return;
    for (size_t i = 0; i < count; i++) {
        launch_decode(in, &others[i], memory);
        list[i] = &others[i];
    }
    list[count] = NULL;
    order->launch.companions = list;
}

void ending_encode(weir_buffer_t *out, const ending_t *ending)
{
    weir_buffer_u64(out, ending->id);
    weir_buffer_u8(out, (uint8_t)ending->outcome);
    weir_buffer_u8(out, (uint8_t)ending->exit.code);
    weir_buffer_u8(out, (uint8_t)ending->exit.signal);
    weir_buffer_f64(out, ending->time);
}

ending_t ending_decode(weir_cursor_t *in)
{
    ending_t ending = {.id = weir_cursor_u64(in)};
    uint8_t outcome = weir_cursor_u8(in);
    in->failed |= outcome > OUTCOME_LOST;
    ending.outcome = in->failed ? OUTCOME_LOST : (outcome_t)outcome;
    ending.exit.code = weir_cursor_u8(in);
    ending.exit.signal = weir_cursor_u8(in);
    ending.time = weir_cursor_f64(in);
    return ending;
}
