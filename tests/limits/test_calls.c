#include "limit.h"

int main(void)
{
    const limit_t *const tables[] = {array_limits,   directory_limits, store_limits,
                                     network_limits, overlay_limits,   NULL};
    return try_limits(tables, 10);
}
