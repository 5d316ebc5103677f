#include "cli/remote/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/compose.h"
#include "cli/interrupt.h"

enum { PATIENCE_MILLISECONDS = 5000 };

/* `output` stays open in a child that writes elsewhere, since its closing tells of the end. */
static _Noreturn void become(const char *const *words, int input, int output, child_voice_t voice,
                             pid_t parent)
{
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(input, STDIN_FILENO);
    dup2(voice == CHILD_SHOWN ? STDERR_FILENO : output, STDOUT_FILENO);
    if (voice == CHILD_MUTE)
        dup2(output, STDERR_FILENO);
    fcntl(output, F_SETFD, 0);
    if (getppid() == parent)
        execvp(words[0], (char *const *)words);
    _exit(127);
}

/* A child that ends without reading will tell why by its exit code. */
static void feed(const child_t *child, const char *input)
{
    for (ssize_t sent = 0; input && *input && sent >= 0; input += MAX(sent, 0))
        sent = send(child->input, input, strlen(input), MSG_NOSIGNAL);
}

weir_status_t child_start(child_t *child, const char *const *words, const char *input,
                          child_voice_t voice)
{
    int in[2] = {-1, -1}, out[2] = {-1, -1};
    pid_t parent = getpid(), pid = -1;
    signal(SIGCHLD, SIG_DFL); /* if it were inherited as ignored, no wait would see the end */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, in) == 0 && pipe2(out, O_CLOEXEC) == 0)
        pid = fork();
    if (pid == 0)
        become(words, in[0], out[1], voice, parent);
    int error = errno;
    close(in[0]);
    close(out[1]);
    if (pid < 0) {
        close(in[1]);
        close(out[0]);
        return weir_fail(WEIR_IO, "cannot start %s: %s", words[0], strerror(error));
    }
    *child = (child_t){.pid = pid, .input = in[1], .output = out[0]};
    feed(child, input);
    return WEIR_OK;
}

static bool gather(child_t *child, int milliseconds)
{
    char chunk[4096];
    if (poll(&(struct pollfd){.fd = child->output, .events = POLLIN}, 1, milliseconds) <= 0)
        return false;
    ssize_t size = read(child->output, chunk, sizeof chunk);
    if (size > 0) {
        text_add(&child->said, "%.*s", (int)size, chunk);
        return true;
    }
    close(child->output);
    child->output = -1;
    return false;
}

static void attend(child_t *child, int milliseconds)
{
    int status;
    if (child->ended)
        return;
    gather(child, child->output < 0 ? MIN(milliseconds, 5) : milliseconds);
    if (waitpid(child->pid, &status, WNOHANG) != child->pid)
        return;
    while (gather(child, 0))
        continue;
    child->ended = true;
    child->code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

weir_status_t child_attend(child_t *child, int milliseconds)
{
    attend(child, milliseconds);
    return interrupt_check();
}

weir_status_t child_await(child_t *child)
{
    while (!child->ended)
        TRY(child_attend(child, 100));
    return interrupt_check();
}

const char *child_said(const child_t *child)
{
    return child->said.size ? (const char *)child->said.data : "";
}

void child_release(child_t *child)
{
    if (child->pid && child->input >= 0)
        close(child->input);
    child->input = -1;
}

void child_free(child_t *child)
{
    if (!child->pid)
        return;
    child_release(child);
    if (!child->ended)
        kill(child->pid, SIGTERM);
    for (int waited = 0; !child->ended; waited += 5) {
        if (waited == PATIENCE_MILLISECONDS)
            kill(child->pid, SIGKILL);
        attend(child, 5);
    }
    if (child->output >= 0)
        close(child->output);
    weir_buffer_free(&child->said);
    *child = (child_t){0};
}
