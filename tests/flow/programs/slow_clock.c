/* An LD_PRELOAD library that sets a process's wall clock back by $HOURS_BACK. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    const char *hours = getenv("HOURS_BACK");
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && clock == CLOCK_REALTIME && hours)
        time->tv_sec -= 3600 * strtol(hours, NULL, 10);
    return result;
}
