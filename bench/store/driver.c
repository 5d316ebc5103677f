/* Runs a contender's server and client, and prints one line of JSON: the puts and the gets a
 * second, and the server's resident bytes.
 *
 *   store-NAME WAY KEYS BYTES DEPTH SECONDS CLIENT_CPU SERVER_CPU
 *
 * Every key is put first. Then, for about SECONDS, each round replaces values and gets the same
 * ones back; with 0, it only gets them all. Values are made and verified with the clock stopped,
 * unless that is done in place. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../arrays/work.h"
#include "contender.h"

enum {
    TIMED_BYTES = 64 << 10,
    HUGE_PAGE = 2 << 20,
    SCATTER = 40009,   /* a prime */
    WARM_UP_ROUNDS = 4 /* Valkey's memory grows through the first few long values */
};

job_t job;

static item_t items[DEPTH_MAX];
static char *buffers[2]; /* to get into, and to put from */
static size_t timed_together;

typedef struct tally {
    double seconds;
    size_t count;
} tally_t;

void fill_value(void *data, const item_t *item)
{
    fill_step(data, job.bytes / sizeof(double), item->stamp);
}

void verify_value(const void *data, const item_t *item)
{
    verify_step(data, job.bytes / sizeof(double), item->stamp);
}

void *own_memory(size_t bytes)
{
    char *memory =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    memory += -(uintptr_t)memory % HUGE_PAGE;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memset(memory, 0, bytes);
}

void await_server(void)
{
    static int tries;
    if (++tries > 10000 || waitpid(-1, NULL, WNOHANG) != 0)
        errx(1, "the server did not start");
    usleep(1000);
}

/* Every value that is ever put has its own stamp, and every round its own order. */
static void name_items(bool putting, size_t round, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        item_t *item = &items[i];
        item->index = round == 0 ? first + i : (first + i + round) * SCATTER % job.keys;
        item->stamp = round * job.keys + item->index;
        item->data = buffers[putting] + i * job.bytes;
        memcpy(item->key, "key:", 4);
        for (size_t place = KEY_BYTES, rest = item->index; place-- > 4; rest /= 10)
            item->key[place] = (char)('0' + rest % 10);
    }
}

/* Puts or gets a round's first `most` values, or as many as there is time for. */
static size_t sweep(bool putting, size_t round, size_t most, size_t depth, double seconds,
                    tally_t *tally)
{
    bool in_place = way_is("in-place");
    size_t done = 0;
    for (double end = now() + seconds; done < most && now() < end;) {
        size_t count = MIN(timed_together, most - done);
        name_items(putting, round, done, count);
        for (size_t i = 0; putting && !in_place && i < count; i++)
            fill_value(items[i].data, &items[i]);
        double start = now();
        for (size_t i = 0; in_place && i < count; i++)
            (putting ? contender.put_in_place : contender.get_in_place)(&items[i]);
        for (size_t i = 0; !in_place && i < count; i += depth)
            if (putting)
                contender.put(&items[i], MIN(depth, count - i));
            else
                contender.get(&items[i], MIN(depth, count - i));
        tally->seconds += now() - start;
        for (size_t i = 0; !putting && !in_place && i < count; i++)
            verify_value(items[i].data, &items[i]);
        done += count;
    }
    tally->count += done;
    return done;
}

static uint64_t resident_bytes(pid_t process)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/statm", process);
    FILE *file = fopen(text, "r");
    if (!file || !fgets(text, sizeof text, file))
        err(1, "the server's statm");
    fclose(file);
    return number(text + strcspn(text, " ")) * (uint64_t)getpagesize();
}

static pid_t start_server(const char *cpu)
{
    pid_t server = (pid_t)checked(fork(), "fork");
    if (server > 0)
        return server;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pin(cpu);
    if (contender.serve)
        contender.serve();
    pause();
    exit(1);
}

int main(int argc, char **argv)
{
    if (argc != 8)
        errx(2, "usage: WAY KEYS BYTES DEPTH SECONDS CLIENT_CPU SERVER_CPU");
    job = (job_t){argv[1], number(argv[2]), number(argv[3])};
    size_t depth = number(argv[4]);
    double seconds = strtod(argv[5], NULL);
    if (job.keys % SCATTER == 0 || job.bytes < 64 || job.bytes % 64 || depth < 1)
        errx(2, "KEYS and DEPTH must be positive, and BYTES a multiple of 64");
    if (way_is("in-place") && !contender.put_in_place)
        errx(2, "this contender lends no memory");
    if (contender.prepare)
        contender.prepare();
    pid_t server = start_server(argv[7]);
    pin(argv[6]);
    timed_together = MAX(TIMED_BYTES / job.bytes, 1);
    for (size_t i = 0; i < 2; i++)
        buffers[i] = own_memory(timed_together * job.bytes);
    if (contender.open)
        contender.open();

    const double unbounded = 1e9;
    tally_t unused = {0}, puts = {0}, gets = {0};
    sweep(true, 0, job.keys, DEPTH_MAX, unbounded, &unused);
    uint64_t resident = resident_bytes(server);
    if (seconds == 0)
        sweep(false, 0, job.keys, DEPTH_MAX, unbounded, &unused);
    for (size_t round = 1; puts.seconds + gets.seconds < seconds; round++) {
        bool warm = round > WARM_UP_ROUNDS;
        double share = seconds / (warm ? 2 : 8 * WARM_UP_ROUNDS);
        size_t count = sweep(true, round, job.keys, depth, share, warm ? &puts : &unused);
        sweep(false, round, count, depth, unbounded, warm ? &gets : &unused);
    }
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    printf("{\"put\": %g, \"get\": %g, \"resident\": %ju}\n",
           puts.count ? (double)puts.count / puts.seconds : 0,
           gets.count ? (double)gets.count / gets.seconds : 0, (uintmax_t)resident);
    return 0;
}
