/* An LD_PRELOAD library that counts a process's heap, and fails its allocations on demand. The file
 * $SOAK_SCARCITY holds a ledger_t, which the campaign maps too.
 *
 * Only the calls that Weir's code and libc make are failed, since some libraries exit or crash. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim/shim.h"

typedef struct ledger {
    _Atomic int64_t to_pass, to_fail; /* so many allocations succeed, and then so many fail */
    _Atomic int64_t failed, heap_bytes;
} ledger_t;

static ledger_t unshared, *ledger = &unshared;

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("SOAK_SCARCITY");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    ledger = REAL(mmap)(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    unsetenv("SOAK_SCARCITY");
}

void __asan_init(void) __attribute__((weak));

/* AddressSanitizer cannot tell the size of its own first blocks, and looks for leaks itself. */
static int64_t size_of(void *block)
{
    return block && !__asan_init ? (int64_t)malloc_usable_size(block) : 0;
}

static void release(void *block)
{
    ledger->heap_bytes -= size_of(block);
    REAL(free)(block);
}

static bool is_refused(const void *caller)
{
    Dl_info object;
    release(NULL); /* which looks free() up now, since dlsym() may call it later */
    if (ledger->to_fail <= 0 || !dladdr(caller, &object))
        return false;
    const char *name = basename(object.dli_fname);
    if ((!strstr(name, "weir") && !strstr(name, "libc.so")) || ledger->to_pass-- > 0)
        return false;
    ledger->to_fail--;
    ledger->failed++;
    errno = ENOMEM;
    return true;
}

#define IS_REFUSED() is_refused(__builtin_return_address(0))

static void *counted(void *block)
{
    ledger->heap_bytes += size_of(block);
    return block;
}

/* The leak checker must see the true caller, since it excuses the loader's blocks: so a tail call.
 */
#define COUNTED(call) (__asan_init ? (call) : counted(call))

static void *resize(void *block, size_t size)
{
    int64_t before = size_of(block);
    void *resized = REAL(realloc)(block, size);
    ledger->heap_bytes -= resized || !size ? before : 0;
    return counted(resized);
}

EXPORT void *malloc(size_t size)
{
    return IS_REFUSED() ? NULL : COUNTED(REAL(malloc)(size));
}

EXPORT void *calloc(size_t count, size_t size)
{
    return IS_REFUSED() ? NULL : COUNTED(REAL(calloc)(count, size));
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return IS_REFUSED() ? NULL : COUNTED(REAL(aligned_alloc)(alignment, size));
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = IS_REFUSED() ? ENOMEM : REAL(posix_memalign)(block, alignment, size);
    counted(error ? NULL : *block);
    return error;
}

EXPORT void *realloc(void *block, size_t size)
{
    return IS_REFUSED() ? NULL : resize(block, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    size_t bytes;
    if (!IS_REFUSED() && !__builtin_mul_overflow(count, size, &bytes))
        return resize(block, bytes);
    errno = ENOMEM;
    return NULL;
}

EXPORT void free(void *block)
{
    if (block)
        release(block);
}

EXPORT void *mmap(void *address, size_t size, int rights, int flags, int fd, off_t offset)
{
    return IS_REFUSED() ? MAP_FAILED : REAL(mmap)(address, size, rights, flags, fd, offset);
}
