/* monitor-probe parse ROOT     seconds to read job_stats as a collector does; jobs; their bytes
 * monitor-probe read FILE      seconds only to read it
 * monitor-probe ftq SECONDS    the share of work lost, in fixed quanta of a millisecond
 * monitor-probe use PROGRAM...  its seconds of CPU and peak KiB, by rusage */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitor/sampler.h"

static sampler_t sampler;

static int parse(const char *root)
{
    sheet_t out[CLASS_COUNT] = {0}, *jobs = &out[CLASS_JOB_STATS];
    if (sampler_open(&sampler, WEIR_MONITOR(.root = root)) != WEIR_OK)
        return 1;
    double start = clock_now();
    sampler_read(&sampler, 1u << CLASS_JOB_STATS, out);
    double seconds = clock_now() - start;
    size_t count = 0, bytes = 0;
    for (size_t i = 0; i < jobs->entries.count; i++) {
        if (strstr(jobs->entries.items[i]->key, "\twrite_bytes")) {
            count++;
            bytes += jobs->entries.items[i]->count;
        }
    }
    printf("%f %zu %zu\n", seconds, count, bytes);
    sheet_free(jobs);
    return 0;
}

static int read_only(const char *path)
{
    double start = clock_now();
    int fd = open(path, O_RDONLY);
    ssize_t got;
    while ((got = read(fd, sampler.text, sizeof sampler.text)) > 0)
        continue;
    printf("%f\n", clock_now() - start);
    return got < 0;
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Work is counted against the median quantum's. */
static int ftq(double seconds)
{
    static int work[60000];
    size_t quanta = MIN((size_t)(seconds * 1000) + 1, COUNT_OF(work));
    double start = clock_now(), lost = 0;
    for (size_t now; (now = (size_t)((clock_now() - start) * 1000)) < quanta;)
        work[now]++;
    qsort(work, quanta, sizeof *work, ascending);
    int median = work[quanta / 2];
    for (size_t i = 0; i < quanta / 2; i++)
        lost += 1 - (double)work[i] / median;
    printf("%f\n", lost / (double)quanta);
    return 0;
}

/* A process starts with the peak of the one that forked it, so that must be a small one. */
static int use(char **command)
{
    struct rusage usage;
    int status;
    pid_t child = fork();
    if (child == 0) {
        execv(command[0], command);
        _exit(127);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) != child)
        return 1;
    printf("%f %ld\n",
           (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6,
           usage.ru_maxrss);
    return status != 0;
}

int main(int argc, char **argv)
{
    if (argc > 2 && is(argv[1], "use"))
        return use(argv + 2);
    if (argc != 3)
        return 2;
    return is(argv[1], "parse")  ? parse(argv[2])
           : is(argv[1], "read") ? read_only(argv[2])
                                 : ftq(strtod(argv[2], NULL));
}
