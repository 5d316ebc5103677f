#include "overlay/filter/plan.h"

enum { PLAN_VERSION = 1 };

void plan_encode(const plan_t *plan, weir_buffer_t *out)
{
    weir_buffer_u8(out, PLAN_VERSION);
    weir_buffer_u8(out, (uint8_t)plan->waves);
    weir_buffer_u8(out, plan->upstream);
    weir_buffer_u8(out, (uint8_t)plan->count);
    for (unsigned i = 0; i < plan->count; i++) {
        weir_buffer_text(out, plan->vertices[i].name);
        weir_buffer_text(out, plan->vertices[i].filter);
        weir_buffer_varint(out, plan->vertices[i].next);
    }
}

static waves_t decode_waves(weir_cursor_t *in)
{
    uint8_t version = weir_cursor_u8(in), waves = weir_cursor_u8(in);
    in->failed |= version != PLAN_VERSION || waves > TAG_WAVES;
    return in->failed ? NO_WAVES : (waves_t)waves;
}

bool plan_decode(weir_bytes_t bytes, plan_t *plan)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    plan->waves = decode_waves(&in);
    plan->upstream = weir_cursor_u8(&in);
    plan->count = weir_cursor_u8(&in);
    if (plan->count < 2 || plan->count > MOST_VERTICES)
        return false;
    vertices_t reached = only(0), later = ~(vertices_t)0 >> (MOST_VERTICES - plan->count);
    for (unsigned i = 0; i < plan->count; i++) {
        planned_t *vertex = &plan->vertices[i];
        vertex->name = weir_cursor_text(&in);
        vertex->filter = weir_cursor_text(&in);
        vertex->next = weir_cursor_varint(&in);
        later &= ~only(i);
        if (!(reached & only(i)) || (vertex->next & ~later) || (later && !vertex->next))
            return false;
        reached |= vertex->next;
    }
    return !in.failed && in.left == 0;
}

waves_t plan_waves(weir_bytes_t plan)
{
    weir_cursor_t in = weir_cursor(plan.data, plan.size);
    return decode_waves(&in);
}

const char *plan_exit_name(weir_bytes_t plan, uint8_t exit)
{
    plan_t decoded;
    if (exit == 0 || !plan_decode(plan, &decoded) || exit > decoded.count)
        return "";
    return decoded.vertices[exit - 1].name;
}
