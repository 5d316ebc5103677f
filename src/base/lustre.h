/* The one request that Weir makes of Lustre, whose own header comes only with its client. */
#ifndef WEIR_BASE_LUSTRE_H
#define WEIR_BASE_LUSTRE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>

enum { SMALLEST_STRIPE = 1 << 16, LARGEST_STRIPE = 1 << 30 };

static inline bool is_stripe_size(uint64_t size)
{
    return size > 0 && size % SMALLEST_STRIPE == 0 && size <= LARGEST_STRIPE;
}

/* LL_IOC_LOV_SETSTRIPE with a lov_user_md_v1. On another file system errno is ENOTTY. */
static inline bool lustre_set_stripes(int fd, uint64_t count, uint64_t size)
{
    struct {
        uint32_t magic, pattern;
        uint64_t object[2];
        uint32_t stripe_size;
        uint16_t stripe_count, first_target;
    } layout = {0x0BD10BD0, 1, {0}, (uint32_t)size, (uint16_t)count, UINT16_MAX};
    return ioctl(fd, _IOW('f', 154, long), &layout) == 0;
}

#endif
