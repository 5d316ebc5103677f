#include "limit.h"

int main(void)
{
    const limit_t *const tables[] = {
        costly_array_limits,   costly_directory_limits, costly_store_limits,  costly_network_limits,
        costly_overlay_limits, costly_group_limits,     costly_report_limits, NULL};
    return try_limits(tables, 120);
}
