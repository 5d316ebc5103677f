/* How failures reach the module and the user. */
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>

#include "driver.h"

static atomic_bool failure_held;

void report(const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

void *must(void *allocation)
{
    if (!allocation) {
        report("out of memory");
        exit(EXIT_FAILURE);
    }
    return allocation;
}

int conclude(const char *call, weir_status_t status)
{
    if (status == WEIR_OK)
        return IEL_SUCCESS;
    if (driver.module)
        weir_fail(status, "module '%s': %s: %s", driver.module->name, call, weir_last_error());
    else
        weir_fail(status, "%s: %s", call, weir_last_error());
    if (!atomic_exchange(&failure_held, true))
        report("%s", weir_last_error());
    return status == WEIR_INVALID     ? IEL_INVALID
           : status == WEIR_END       ? IEL_ENDED
           : status == WEIR_CANCELLED ? IEL_DEADLOCK
                                      : IEL_ERROR;
}

bool take_failure(void)
{
    return atomic_exchange(&failure_held, false);
}

void IEL_clear_error(void)
{
    failure_held = false;
}

const char *IEL_last_error(void)
{
    return weir_last_error();
}
