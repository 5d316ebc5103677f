/* A copy whose speed does not hang on where its two ends lie within their pages. */
#ifndef WEIR_NET_COPY_H
#define WEIR_NET_COPY_H

#include <string.h>

#include "base/support.h"

/* On AMD Zen 3 and 4, the `rep movsb` in glibc's and the kernel's copies is twenty times slower if
 * the destination is 1 to 31 bytes further into its page than the source. That is just how a large
 * block from malloc() lies to shared memory. `streaming` is as in pass_t. */
static inline void copy_bytes(void *to, const void *from, size_t size, bool streaming)
{
    const size_t page = 4096;
    size_t ahead = ((uintptr_t)to - (uintptr_t)from) % page;
    if (streaming || (size >= page && ahead > 0 && ahead < 32))
        kernel_pass(&(pass_t){.copy = to, .streaming = streaming}, from, size);
    else if (size > 0)
        memcpy(to, from, size);
}

#endif
