#include "array/route.h"

void route_encode(const route_t *route, weir_buffer_t *out)
{
    weir_buffer_u64(out, route->leg);
    weir_buffer_u8(out, (uint8_t)route->kind);
    if (route->kind != ROUTE_ELSEWHERE && route->kind != ROUTE_MOVED)
        return;
    weir_buffer_varint(out, route->index);
    weir_buffer_text(out, route->name);
    weir_buffer_text(out, route->writer);
}

route_t route_decode(weir_cursor_t *in)
{
    route_t route = {.leg = weir_cursor_u64(in)};
    route.kind = (route_kind_t)weir_cursor_u8(in);
    in->failed |= route.kind >= ROUTE_KINDS;
    if (route.kind != ROUTE_ELSEWHERE && route.kind != ROUTE_MOVED)
        return route;
    route.index = weir_cursor_varint(in);
    route.name = weir_cursor_text(in);
    route.writer = weir_cursor_text(in);
    return route;
}
