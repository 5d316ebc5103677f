/* Making and passing on failures. */
#ifndef WEIR_BASE_STATUS_H
#define WEIR_BASE_STATUS_H

#include <weir/base.h>

enum { ERROR_TEXT_MAX = 1024 };

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried_ = (call);                                                             \
        if (tried_ != WEIR_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

/* Passes a failure's status through, in a way that shows a static analyser that it is one. */
static inline weir_status_t failed_with(weir_status_t status)
{
    if (status == WEIR_OK)
        __builtin_unreachable();
    return status;
}

#define fail(status, ...) failed_with(weir_fail(status, __VA_ARGS__))

/* Fails with the status that suits errno, and with errno's text after the message. */
#define fail_errno(...) failed_with(status_from_errno(__VA_ARGS__))
weir_status_t status_from_errno(const char *format, ...) WEIR_PRINTF(1, 2);

#define fail_memory() fail(WEIR_NO_MEMORY, "out of memory")

/* If `status` is a failure, puts "CONTEXT: " before the last error. Returns `status`. */
weir_status_t status_context(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);

/* Changes whenever this thread's last error is set. */
unsigned error_serial(void);

/* A failure kept for later, or for another thread. All zeros is none. */
typedef struct failure {
    weir_status_t status;
    char text[ERROR_TEXT_MAX];
} failure_t;

/* Keeps `status` and the last error, unless a failure is kept already. Returns `status`. */
weir_status_t failure_keep(failure_t *failure, weir_status_t status);

/* Makes the kept failure, if any, this thread's last error. Returns its status. */
weir_status_t failure_raise(const failure_t *failure);

#endif
