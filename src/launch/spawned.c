#include "launch/spawned.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

weir_status_t log_open(const char *path, int *fd)
{
    *fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return *fd < 0 ? fail_errno("cannot open the log '%s'", path) : WEIR_OK;
}

static size_t count_words(const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static bool is_set_in(const char *const *settings, const char *setting)
{
    size_t length = strcspn(setting, "=") + 1;
    for (; settings && *settings; settings++)
        if (strncmp(*settings, setting, length) == 0)
            return true;
    return false;
}

/* The caller frees the array. Of two settings of one name, the later stands. */
static const char **merge_environment(const char *const *added)
{
    const char *const *own = (const char *const *)environ;
    const char **merged = calloc(count_words(own) + count_words(added) + 1, sizeof *merged);
    const char **next = merged;
    for (; merged && own && *own; own++)
        if (!is_set_in(added, *own))
            *next++ = *own;
    for (; merged && added && *added; added++)
        if (!is_set_in(added + 1, *added))
            *next++ = *added;
    return merged;
}

/* These return an error number, as posix_spawn does. */
static int list_actions(posix_spawn_file_actions_t *actions, const int streams[3],
                        const char *folder)
{
    int error = 0;
    for (int fd = 0; fd < 3 && !error; fd++) {
        if (streams[fd] == STREAM_NULL)
            error = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
        else if (streams[fd] == STREAM_OUTPUT)
            error = posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, fd);
        else if (streams[fd] != STREAM_SHARED)
            error = posix_spawn_file_actions_adddup2(actions, streams[fd], fd);
    }
#if __GLIBC_PREREQ(2, 34)
    error = error ? error : posix_spawn_file_actions_addclosefrom_np(actions, 3);
#endif
    return error || !folder ? error : posix_spawn_file_actions_addchdir_np(actions, folder);
}

static int spawn(pid_t *pid, const char **words, const char **environment,
                 const posix_spawn_file_actions_t *actions, bool own_session)
{
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    flags |= own_session ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
    posix_spawnattr_setflags(&attributes, (short)flags);
    int error = posix_spawnp(pid, words[0], actions, &attributes, (char *const *)words,
                             (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static weir_status_t explain(int error, const invocation_t *invocation)
{
    const char *program = invocation->words.items[0];
    if (invocation->folder && access(invocation->folder, X_OK) != 0)
        return fail_errno("cannot start '%s' in '%s'", program, invocation->folder);
    errno = error;
    return fail_errno("cannot start '%s'", program);
}

static weir_status_t fail_reaped(void)
{
    return fail(WEIR_IO, "the program's exit status is lost, since this process ignores SIGCHLD or "
                         "waits for any child");
}

static weir_status_t watch(spawned_t *child, pid_t pid)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd >= 0) {
        *child = (spawned_t){pid, pidfd};
        return WEIR_OK;
    }
    if (errno == ESRCH)
        return fail_reaped();
    weir_status_t status = fail_errno("cannot watch the program (pidfd_open, of Linux 5.3)");
    kill(-pid, SIGKILL);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

weir_status_t spawned_start(spawned_t *child, const invocation_t *invocation, const int streams[3],
                            bool own_session)
{
    const char **environment = merge_environment(invocation->environment);
    if (!environment)
        return fail_memory();
    pid_t pid = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = list_actions(&actions, streams, invocation->folder);
    if (!error)
        error = spawn(&pid, invocation->words.items, environment, &actions, own_session);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    return error ? explain(error, invocation) : watch(child, pid);
}

static bool peek(const spawned_t *child, siginfo_t *info)
{
    return waitid(P_PID, (id_t)child->pid, info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

weir_status_t spawned_exit(const spawned_t *child, weir_exit_t *exit)
{
    siginfo_t info = {0};
    if (!peek(child, &info))
        return fail_reaped();
    *exit = info.si_code == CLD_EXITED ? (weir_exit_t){.code = info.si_status}
                                       : (weir_exit_t){.signal = info.si_status};
    return WEIR_OK;
}

void spawned_signal(const spawned_t *child, int signal)
{
    siginfo_t info;
    if (child->pid == 0 || !peek(child, &info))
        return;
    kill(-child->pid, signal);
    if (getpgid(child->pid) != child->pid) /* it has left its group */
        kill(child->pid, signal);
}

void spawned_await(const spawned_t *child, int seconds)
{
    struct pollfd ended = {.fd = child->pidfd, .events = POLLIN};
    int milliseconds = seconds * 1000;
    while (child->pid != 0 && poll(&ended, 1, milliseconds) < 0 && errno == EINTR)
        milliseconds /= 2;
}

static void *reap(void *pid)
{
    waitpid((pid_t)(intptr_t)pid, NULL, 0);
    return NULL;
}

/* A thread is the one way to leave no zombie that needs no signal handler. */
void spawned_release(spawned_t *child)
{
    if (child->pid == 0)
        return;
    pthread_t thread;
    if (waitpid(child->pid, NULL, WNOHANG) == 0 &&
        thread_start(&thread, "weir-reap", reap, (void *)(intptr_t)child->pid) == WEIR_OK)
        pthread_detach(thread);
    close(child->pidfd);
    child->pid = 0;
}
