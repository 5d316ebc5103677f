#include "array/engine/stream/gate.h"

#include <inttypes.h>
#include <stdlib.h>

/* Any more are let through, which bounds the memory. */
enum { MOST_WAITING = 1 << 16 };

static bool must_wait(const gate_t *gate, uint64_t step)
{
    return step >= gate->relay->notice.urgent && clock_now() < gate->shut_until;
}

static void let_through(void *context)
{
    gate_t *gate = context;
    size_t kept = 0;
    for (size_t i = 0; i < gate->waiting.count; i++) {
        turn_t turn = gate->waiting.items[i];
        if (must_wait(gate, turn.step))
            gate->waiting.items[kept++] = turn;
        else
            (void)weir_reply(turn.call, NULL, 0);
    }
    if (gate->waiting.count > 0)
        weir_timer_set(gate->timer, kept > 0 ? clock_left(gate->shut_until) : WEIR_FOREVER);
    gate->waiting.count = kept;
}

static weir_status_t on_turn(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    gate_t *gate = context;
    turn_t turn;
    TRY(number_of(arguments, &turn.step));
    if (!must_wait(gate, turn.step) || gate->waiting.count == MOST_WAITING)
        return WEIR_OK;
    if (!ARRAY_RESERVE(gate->waiting, gate->waiting.count + 1))
        return fail_memory();
    log_debug("stream:%s: a read of step %" PRIu64 " is deferred", gate->name, turn.step);
    TRY(weir_call_defer(call, &turn.call));
    gate->waiting.items[gate->waiting.count++] = turn;
    weir_timer_set(gate->timer, clock_left(gate->shut_until));
    return WEIR_OK;
}

weir_status_t gate_serve(gate_t *gate)
{
    relay_t *relay = gate->relay;
    TRY(weir_timer_create(relay->endpoint, let_through, gate, &gate->timer));
    relay->on_urgency = let_through;
    relay->urgency_context = gate;
    return weir_rpc_register(relay->endpoint, MESSAGE_TURN, on_turn, gate);
}

void gate_shut(gate_t *gate, double seconds)
{
    gate->shut_until = clock_deadline(seconds);
    let_through(gate);
}

void gate_free(gate_t *gate)
{
    free(gate->waiting.items);
}
