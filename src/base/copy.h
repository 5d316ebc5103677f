/* A copy whose speed does not hang on where its two ends lie within their pages. */
#ifndef WEIR_BASE_COPY_H
#define WEIR_BASE_COPY_H

#include <string.h>

#include "base/kernel.h"

enum { COPY_CLEARANCE = 32 };

/* On AMD Zen 3 and 4, the `rep movsb` in glibc's and the kernel's copies is up to twenty times
 * slower if the destination is 1 to 31 bytes further into its page than the source. That is just
 * how a large block from malloc() lies to shared memory, or to a file's pages. */
static inline bool copy_is_slow(uint64_t to, uint64_t from, size_t size)
{
#ifdef __x86_64__
    const size_t page = 4096, ahead = (to - from) % page;
    return size >= page && ahead > 0 && ahead < COPY_CLEARANCE && __builtin_cpu_is("amd");
#else
    (void)to, (void)from, (void)size;
    return false;
#endif
}

/* `streaming` is as in pass_t. */
static inline void copy_bytes(void *to, const void *from, size_t size, bool streaming)
{
    if (streaming || copy_is_slow((uintptr_t)to, (uintptr_t)from, size))
        kernel_pass(&(pass_t){.copy = to, .streaming = streaming}, from, size);
    else if (size > 0)
        memcpy(to, from, size);
}

#endif
