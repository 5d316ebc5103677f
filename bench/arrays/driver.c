/* Runs a contender's writer, its reader or both, each in a process that prints one line of JSON.
 * bench/arrays.py gives the arguments, as KEY=VALUE. */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "contender.h"
#include "work.h"

enum { MOST_VARIABLES = 10000, HUGE_PAGE = 2 << 20 };

static char **arguments;
static char names[MOST_VARIABLES][8];

const char *variable_name(size_t index)
{
    return names[index];
}

static const char *argument(const char *key)
{
    size_t length = strlen(key);
    for (char **next = arguments; *next; next++)
        if (strncmp(*next, key, length) == 0 && (*next)[length] == '=')
            return *next + length + 1;
    errx(2, "%s= is missing; bench/run.py runs this program", key);
}

static uint64_t number(const char *key)
{
    return strtoull(argument(key), NULL, 10);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static uint64_t peak_memory(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        err(1, "/proc/self/status");
    char line[256];
    uint64_t bytes = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            bytes = 1024 * strtoull(line + 6, NULL, 10);
    fclose(status);
    return bytes;
}

/* The program's own array. It avoids malloc, so that tuning the allocator for one contender does
 * not also change the cost of the work. `skew` bytes into a page is where malloc would put it. */
static double *own_array(const job_t *job)
{
    if (job->in_place)
        return NULL;
    char *memory = mmap(NULL, job->step_bytes + 2UL * HUGE_PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    memory += -(uintptr_t)memory % HUGE_PAGE;
    madvise(memory, job->step_bytes, MADV_HUGEPAGE);
    return memset(memory + number("skew"), 0, job->step_bytes);
}

/* With a warm-up, the time is that of the later steps alone. Without, it includes open and close.
 */
typedef struct watch {
    uint64_t warmup, warm_memory;
    double start, end;
} watch_t;

static watch_t watch_start(void)
{
    return (watch_t){.warmup = number("warmup"), .start = now()};
}

static void watch_step(watch_t *watch, const job_t *job, uint64_t steps_done)
{
    if (steps_done == watch->warmup) {
        watch->warm_memory = peak_memory();
        watch->start = now();
    } else if (steps_done == job->steps) {
        watch->end = now();
    }
}

static void watch_report(const watch_t *watch)
{
    double seconds = (watch->warmup ? watch->end : now()) - watch->start;
    printf("{\"seconds\": %.9f, \"warm_memory\": %" PRIu64 ", \"peak_memory\": %" PRIu64 "}\n",
           seconds, watch->warm_memory, peak_memory());
}

static void run_writer(const job_t *job)
{
    double *own = own_array(job);
    watch_t watch = watch_start();
    if (contender.open_writer)
        contender.open_writer(job);
    for (uint64_t step = 0; step < job->steps; step++) {
        double *values = own ? own : contender.reserve(job);
        fill_step(values, job->variables * job->length, step);
        contender.write(job, values);
        watch_step(&watch, job, step + 1);
    }
    if (contender.close_writer)
        contender.close_writer();
    watch_report(&watch);
}

static void run_reader(const job_t *job)
{
    double *own = own_array(job);
    useconds_t pause = (useconds_t)number("pause_us");
    watch_t watch = watch_start();
    if (contender.open_reader)
        contender.open_reader(job);
    for (uint64_t step = 0; step < job->steps; step++) {
        verify_step(contender.read(job, own), job->variables * job->length, step);
        watch_step(&watch, job, step + 1);
        if (pause)
            usleep(pause);
    }
    if (contender.close_reader)
        contender.close_reader();
    watch_report(&watch);
}

/* The first round pays for loading code, which would hide what depends on the file. */
static void run_last(const job_t *job)
{
    double *own = own_array(job);
    watch_t watch = {0};
    for (int round = 0; round < 2; round++) {
        watch.start = now();
        contender.open_at_last(job);
        verify_step(contender.read(job, own), job->variables * job->length, job->steps - 1);
        contender.close_reader();
    }
    watch_report(&watch);
}

/* `cpus` is a list such as 0,1. */
static void start_side(void (*run)(const job_t *job), const job_t *job, const char *cpus)
{
    if (checked(fork(), "fork") > 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    cpu_set_t set;
    CPU_ZERO(&set);
    for (char *end; cpus; cpus = *end ? end + 1 : NULL) {
        size_t cpu = strtoul(cpus, &end, 10);
        CPU_SET(cpu, &set);
    }
    checked(sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
    run(job);
    exit(0);
}

static job_t read_job(void)
{
    job_t job = {.location = argument("location"),
                 .settings = argument("settings"),
                 .steps = number("warmup") + number("steps"),
                 .variables = number("variables"),
                 .length = number("bytes") / sizeof(double),
                 .in_place = number("in_place")};
    job.step_bytes = job.variables * job.length * sizeof(double);
    if (job.variables > MOST_VARIABLES)
        errx(2, "at most %d variables", MOST_VARIABLES);
    if (job.in_place && (!contender.reserve || job.variables != 1))
        errx(2, "in_place needs one variable, and a contender that lends memory");
    for (unsigned i = 0; i < job.variables; i++)
        snprintf(names[i], sizeof names[i], "v%u", i % MOST_VARIABLES);
    return job;
}

int main(int argc, char **argv)
{
    (void)argc;
    arguments = argv + 1;
    job_t job = read_job();
    const char *sides = argument("sides");
    if (contender.prepare)
        contender.prepare(&job);
    if (strstr(sides, "write"))
        start_side(run_writer, &job, argument("writer_cpus"));
    if (strstr(sides, "read"))
        start_side(run_reader, &job, argument("reader_cpus"));
    if (strstr(sides, "last") && contender.open_at_last)
        start_side(run_last, &job, argument("reader_cpus"));
    for (int status; wait(&status) > 0;)
        if (status != 0)
            errx(1, "one side failed, with wait status %d", status);
    return 0;
}
