#include "cli/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/text.h"

enum { BAR_WIDTH = 20, TICKS_A_SECOND = 10, TICKS_OF_PATIENCE = 5 };

/* Guards `progress` and the terminal. The thread takes it again when it says something. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t stopping = PTHREAD_COND_INITIALIZER;

static struct {
    pthread_t thread;
    bool running, bar, drawn;
    double began;
    uint64_t steps, steps_begun, bytes, step_bytes, step_bytes_done;
    peer_t *peer;
    int ticks_waited, ticks_interrupted;
} progress;

static double fraction_done(void)
{
    double left = 1 - (double)progress.step_bytes_done / (double)MAX(progress.step_bytes, 1);
    return MIN(((double)progress.steps_begun - MAX(left, 0)) / (double)progress.steps, 1);
}

static void draw(void)
{
    char bar[64] = "", line[1024];
    if (progress.steps >= progress.steps_begun) {
        int filled = (int)(fraction_done() * BAR_WIDTH);
        snprintf(bar, sizeof bar, "[%-*.*s] %3.0f%%  ", BAR_WIDTH, filled, "####################",
                 100 * fraction_done());
    }
    uint64_t rate = (uint64_t)((double)progress.bytes / (seconds_now() - progress.began));
    snprintf(line, sizeof line, "%s%" PRIu64 " step%s  %s  %s/s", bar, progress.steps_begun,
             plural(progress.steps_begun), size_text(progress.bytes).s, size_text(rate).s);

    struct winsize window = {0}; /* a line that wrapped could not be drawn over */
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
    fflush(stderr);
    progress.drawn = true;
}

static void watch_wait(peer_t *peer)
{
    if (++progress.ticks_waited > TICKS_OF_PATIENCE && !peer->reported) {
        peer->reported = true;
        say("waiting for %s of %s", peer->role, peer->location);
    }
    if (interrupt_check() != WEIR_OK && ++progress.ticks_interrupted > 2 * TICKS_A_SECOND) {
        say("interrupted while waiting for %s of %s", peer->role, peer->location);
        interrupt_deliver();
    }
}

static void *watch(void *unused)
{
    pthread_mutex_lock(&lock);
    for (uint64_t tick = 0; progress.running; tick++) {
        if (progress.peer)
            watch_wait(progress.peer);
        if (progress.bar && progress.steps_begun && tick >= TICKS_OF_PATIENCE)
            draw();
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += 1000000000 / TICKS_A_SECOND;
        until = (struct timespec){until.tv_sec + until.tv_nsec / 1000000000,
                                  until.tv_nsec % 1000000000};
        pthread_cond_clockwait(&stopping, &lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

void progress_start(uint64_t steps, bool bar)
{
    pthread_mutex_lock(&lock);
    progress.steps = steps;
    progress.bar = bar && isatty(STDERR_FILENO);
    if (!progress.running)
        progress.running = pthread_create(&progress.thread, NULL, watch, NULL) == 0;
    pthread_mutex_unlock(&lock);
}

void progress_stop(void)
{
    progress_hide();
    bool was_running = progress.running;
    progress.running = false;
    pthread_cond_signal(&stopping);
    progress_show();
    if (was_running)
        pthread_join(progress.thread, NULL);
}

void progress_step(uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    if (progress.steps_begun++ == 0)
        progress.began = seconds_now();
    progress.step_bytes = bytes;
    progress.step_bytes_done = 0;
    pthread_mutex_unlock(&lock);
}

void progress_bytes(uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    progress.bytes += bytes;
    progress.step_bytes_done += bytes;
    pthread_mutex_unlock(&lock);
}

void progress_step_done(void)
{
    pthread_mutex_lock(&lock);
    progress.step_bytes_done = MAX(progress.step_bytes, 1);
    pthread_mutex_unlock(&lock);
}

void progress_await(peer_t *peer)
{
    pthread_mutex_lock(&lock);
    progress.peer = peer;
    progress.ticks_waited = progress.ticks_interrupted = 0;
    pthread_mutex_unlock(&lock);
}

void progress_hide(void)
{
    pthread_mutex_lock(&lock);
    if (progress.drawn) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    progress.drawn = false;
}

void progress_show(void)
{
    pthread_mutex_unlock(&lock);
}
