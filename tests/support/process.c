/* Child processes, and the lines that they exchange with the test. */
#include "support/process.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.h"

enum { MOST_CHILDREN = 256, LONGEST_LINE = 2048, PATIENCE_MS = 120000 };

static child_t living[MOST_CHILDREN];
static int living_count;
static int parent_channel = -1;

bool in_child(void)
{
    return parent_channel >= 0;
}

static void become_child(int channel)
{
    /* cmocka's handlers would resume the test suite inside the child. */
    static const int crashes[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        signal(crashes[i], SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (living_count > 0)
        close(living[--living_count].channel);
    parent_channel = channel;
}

child_t spawn(void (*run)(void *argument), void *argument)
{
    int ends[2];
    REQUIRE(living_count < MOST_CHILDREN);
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    fflush(NULL);
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0) {
        close(ends[0]);
        become_child(ends[1]);
        run(argument);
        exit(0);
    }
    close(ends[1]);
    living[living_count] = (child_t){pid, ends[0]};
    return living[living_count++];
}

static void send_line(int channel, const char *format, va_list arguments)
{
    char line[LONGEST_LINE];
    vsnprintf(line, sizeof line, format, arguments);
    REQUIRE(send(channel, line, strlen(line) + 1, MSG_NOSIGNAL) > 0);
}

static const char *receive_line(int channel)
{
    static char line[LONGEST_LINE];
    struct pollfd readable = {.fd = channel, .events = POLLIN};
    if (poll(&readable, 1, PATIENCE_MS) == 0)
        fail_msg("the other process hangs");
    return recv(channel, line, sizeof line, 0) > 0 ? line : NULL;
}

static void await_line(int channel, const char *line)
{
    for (const char *got; (got = receive_line(channel));)
        if (strcmp(got, line) == 0)
            return;
    fail_msg("the other process ended without saying \"%s\"", line);
}

void tell_parent(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_line(parent_channel, format, arguments);
    va_end(arguments);
}

void tell_child(const child_t *child, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_line(child->channel, format, arguments);
    va_end(arguments);
}

void await_parent(const char *line)
{
    await_line(parent_channel, line);
}

const char *parent_line(void)
{
    return receive_line(parent_channel);
}

void wait_for_line(const child_t *child, const char *line)
{
    await_line(child->channel, line);
}

const char *next_line(const child_t *child)
{
    return receive_line(child->channel);
}

static int reap(child_t child)
{
    int status = 0;
    waitpid(child.pid, &status, 0);
    close(child.channel);
    for (int i = 0; i < living_count; i++)
        if (living[i].pid == child.pid)
            living[i] = living[--living_count];
    return status;
}

void join_child(child_t *child)
{
    while (next_line(child))
        continue;
    int status = reap(*child);
    if (status != 0)
        fail_msg("a child failed, with wait status 0x%x", (unsigned)status);
}

void join_children(child_t *children, int count)
{
    for (int i = 0; i < count; i++)
        join_child(&children[i]);
}

void signal_child(child_t *child, int signal)
{
    int status = 0;
    REQUIRE(kill(child->pid, signal) == 0);
    if (signal == SIGKILL)
        reap(*child);
    if (signal == SIGSTOP)
        REQUIRE(waitpid(child->pid, &status, WUNTRACED) == child->pid && WIFSTOPPED(status));
}

void kill_remaining_children(void)
{
    while (living_count > 0) {
        kill(living[0].pid, SIGKILL);
        reap(living[0]);
    }
}
