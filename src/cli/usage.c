#include "cli/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/support.h"

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

/* ru_maxrss outlasts exec(), and so may be that of the program that started this one. */
static long peak_kib(void)
{
    static const char key[] = "VmHWM:";
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            peak = strtol(line + strlen(key), NULL, 10);
    fclose(status);
    return peak;
}

/* It is one write, since processes that end together may share a log. */
void report_usage(const char *role, double began)
{
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    dprintf(STDERR_FILENO,
            "weir: resources used: role=%s pid=%d elapsed_seconds=%.3f user_seconds=%.3f "
            "system_seconds=%.3f peak_bytes=%ld minor_faults=%ld major_faults=%ld "
            "voluntary_switches=%ld involuntary_switches=%ld\n",
            role, (int)getpid(), seconds_now() - began, seconds_of(used.ru_utime),
            seconds_of(used.ru_stime), 1024 * peak_kib(), used.ru_minflt, used.ru_majflt,
            used.ru_nvcsw, used.ru_nivcsw);
}
