/* The fused pass: each span comes from memory once, and the later loops find it in the cache. */
#include "base/kernel/variant.h"
#include "base/memory.h"

/* Below this, wide vectors gain nothing, and a process need never choose a variant. */
enum { SMALL_BYTES = 512 };

static const variant_t *variant_for(size_t size)
{
    return size < SMALL_BYTES ? &portable_variant : variant_chosen();
}

void variant_pass(const variant_t *variant, const pass_t *pass, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += CHECKSUM_SPAN) {
        const unsigned char *span = (const unsigned char *)data + done;
        size_t length = MIN(size - done, CHECKSUM_SPAN);
        if (pass->copy)
            variant->copy((unsigned char *)pass->copy + done, span, length, pass->streaming);
        if (pass->checksums)
            pass->checksums[done / CHECKSUM_SPAN] = variant->checksum(span, length);
        if (pass->tally)
            variant_tally(variant, pass->tally, span, length);
    }
    if (pass->copy && pass->streaming)
        variant->finish_streaming();
}

void kernel_pass(const pass_t *pass, const void *data, size_t size)
{
    if (size >= SMALL_BYTES) {
        variant_pass(variant_chosen(), pass, data, size);
        return;
    }
    if (size == 0)
        return;
    if (pass->copy)
        memcpy(pass->copy, data, size);
    if (pass->checksums)
        pass->checksums[0] = portable_variant.checksum(data, size);
    if (pass->tally)
        variant_tally(&portable_variant, pass->tally, data, size);
}

uint64_t kernel_checksum(const void *data, size_t size)
{
    return variant_for(size)->checksum(data, size);
}
