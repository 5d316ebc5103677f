#include <string.h>
#include <xxhash.h>

#include "base/kernel/tally.h"
#include "base/memory.h"

void kernel_pass(const pass_t *pass, const void *data, size_t size)
{
    if (pass->copy && size > 0)
        memcpy(pass->copy, data, size);
    for (size_t done = 0; pass->checksums && done < size; done += CHECKSUM_SPAN)
        pass->checksums[done / CHECKSUM_SPAN] =
            kernel_checksum((const char *)data + done, MIN(size - done, CHECKSUM_SPAN));
    if (pass->tally && pass->tally->type <= WEIR_C128)
        tally_carefully(pass->tally, data, size / weir_type_size(pass->tally->type));
}

uint64_t kernel_checksum(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

bool kernel_streams(uint64_t working_set)
{
    return working_set > 16 * MIB;
}

weir_status_t kernel_check_setting(void)
{
    return WEIR_OK;
}

weir_status_t weir_kernel_name(const char **name)
{
    *name = "portable";
    return WEIR_OK;
}
