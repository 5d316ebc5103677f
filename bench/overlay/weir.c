/* overlay-weir pipelined|single|recovery|idle COUNT WEIR DAEMONS FANOUT THREADS
 *
 * Starts a session on tcp, and LEAVES back ends spread over its leaves. `recovery` prints the
 * seconds from the kill of an inner daemon to the next wave's sum. `idle` prints a daemon's most
 * private bytes, and its most CPU time for each second, over COUNT seconds. */
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weir/session.h>

#include "waves.h"

#define PATIENCE 30

static bool has_thread;
static weir_session_t *session;
static const weir_survey_t *survey;

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

static void end_session(void)
{
    weir_session_stop(session, PATIENCE);
    weir_session_close(session);
}

static weir_tree_stream_t *join(weir_tree_role_t role, int64_t rank,
                                const weir_tree_graphs_t *graphs)
{
    weir_tree_options_t options = WEIR_TREE_OPTIONS_INIT;
    options.rank = rank;
    options.thread = has_thread;
    weir_tree_service_t *service;
    weir_tree_stream_t *stream;
    check(weir_tree_attach(&service, "bench", "sums", role, &options));
    check(weir_tree_subscribe(&stream, service, "sums", graphs));
    return stream;
}

/* A question is one wave's number, and a cast a count of waves to send. */
static void be_back_end(uint64_t leaf, int go)
{
    uint32_t leaves;
    if (read(go, &leaves, sizeof leaves) != sizeof leaves)
        _exit(1);
    weir_tree_stream_t *stream = join(WEIR_TREE_BACK, (int64_t)(leaf % leaves), NULL);
    for (const weir_tree_message_t *order;
         weir_tree_receive(stream, PATIENCE, &order) == WEIR_OK;) {
        uint64_t word = *(const uint64_t *)order->data.data;
        if (order->kind == WEIR_TREE_QUESTION)
            check(weir_tree_reply(stream, order, &(uint64_t){part_of(leaf, word)}, 8));
        for (uint64_t wave = 0; order->kind == WEIR_TREE_CAST && wave < word; wave++)
            check(weir_tree_send(stream, 0, &(uint64_t){part_of(leaf, wave)}, 8, PATIENCE));
        weir_tree_release(order);
    }
    _exit(0);
}

static void run(weir_tree_stream_t *stream, bool is_single, uint64_t waves)
{
    if (!is_single)
        check(weir_tree_send(stream, 0, &waves, 8, PATIENCE));
    for (uint64_t wave = 0; wave < waves; wave++) {
        const weir_tree_message_t *sum;
        if (is_single)
            check(weir_tree_ask(stream, NULL, 0, &wave, 8, PATIENCE, NULL));
        check(weir_tree_receive(stream, PATIENCE, &sum));
        expect(*(const uint64_t *)sum->data.data, sum_of(wave));
        weir_tree_release(sum);
    }
}

static void time_recovery(weir_tree_stream_t *stream)
{
    run(stream, false, 10);
    double start = now();
    checked(kill((pid_t)survey->daemons[survey->count - 1]->pid, SIGKILL), "kill");
    run(stream, false, 1);
    printf("%g\n", now() - start);
}

static double private_bytes(pid_t process)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/smaps_rollup", process);
    FILE *file = fopen(line, "r");
    if (!file)
        err(1, "%s", line);
    double bytes = 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "Private_", 8) == 0)
            bytes += 1024 * strtod(strchr(line, ':') + 1, NULL);
    fclose(file);
    return bytes;
}

static void watch_idle(weir_tree_stream_t *stream, uint64_t seconds)
{
    run(stream, false, 10);
    sleep(1);
    double before[4 * LEAVES] = {0}, bytes = 0, cpu = 0;
    for (size_t i = 0; i < survey->count; i++)
        before[i] = cpu_seconds((pid_t)survey->daemons[i]->pid);
    sleep((unsigned)seconds);
    for (size_t i = 0; i < survey->count; i++) {
        double its_cpu = cpu_seconds((pid_t)survey->daemons[i]->pid) - before[i];
        double its_bytes = private_bytes((pid_t)survey->daemons[i]->pid);
        cpu = MAX(cpu, its_cpu);
        bytes = MAX(bytes, its_bytes);
    }
    printf("%g %g\n", bytes, cpu / (double)seconds);
}

static void start(char **argv, meter_t *meter)
{
    int go[2];
    checked(pipe(go), "pipe");
    setenv("WEIR_TREE_STATE", "state", 1);
    for (uint64_t leaf = 0; leaf < LEAVES; leaf++) {
        if ((meter->processes[meter->count++] = (pid_t)checked(fork(), "fork")) == 0) {
            close(go[1]);
            be_back_end(leaf, go[0]);
        }
    }
    FILE *file = fopen("bench.ini", "w");
    if (!file || number(argv[4]) > 2 * LEAVES)
        errx(1, "cannot write bench.ini, or there are too many daemons");
    fprintf(file,
            "[session]\nname = bench\n[domain d]\nhosts = localhost*%s\nfanout = %s\n"
            "transport = tcp\n",
            argv[4], argv[5]);
    fclose(file);
    check(weir_session_start(&session, WEIR_SESSION(.file = "bench.ini", .program = argv[3])));
    atexit(end_session);
    check(weir_session_survey(session, PATIENCE, &survey));
    for (size_t i = 0; i < survey->count; i++)
        meter->processes[meter->count++] = (pid_t)survey->daemons[i]->pid;
    for (int i = 0; i < LEAVES; i++)
        checked(write(go[1], &survey->daemons[0]->leaf_count, sizeof(uint32_t)), "write");
}

int main(int argc, char **argv)
{
    if (argc != 7)
        errx(2, "usage: pipelined|single|recovery|idle COUNT WEIR DAEMONS FANOUT THREADS");
    has_thread = number(argv[6]) > 0;
    meter_t meter = {0};
    start(argv, &meter);
    uint32_t manager = survey->count > 1 ? survey->daemons[0]->leaf_count : 0;
    weir_tree_stream_t *stream =
        join(WEIR_TREE_FRONT, manager,
             WEIR_TREE_GRAPHS(.up = "digraph { SRC -> SYNC_WAVE -> \"DATA_SUM(u64)\" -> SNK }",
                              .backs = LEAVES));
    uint64_t count = number(argv[2]);
    if (strcmp(argv[1], "recovery") == 0) {
        time_recovery(stream);
    } else if (strcmp(argv[1], "idle") == 0) {
        watch_idle(stream, count);
    } else {
        bool is_single = strcmp(argv[1], "single") == 0;
        run(stream, is_single, count / 4);
        meter_read(&meter);
        run(stream, is_single, count);
        meter_read(&meter);
        meter_print(&meter, count);
    }
    return 0;
}
