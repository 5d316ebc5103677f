#include "trace.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct job {
    void (*run)(void *argument);
    void *argument;
} job_t;

static void run_traced(void *argument)
{
    const job_t *job = argument;
    REQUIRE(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    raise(SIGSTOP);
    job->run(job->argument);
    _exit(0); /* the leak checker cannot run in a traced process */
}

static int await_stop(const child_t *child)
{
    int status;
    REQUIRE(waitpid(child->pid, &status, WUNTRACED) == child->pid && WIFSTOPPED(status));
    return WSTOPSIG(status);
}

child_t spawn_traced(void (*run)(void *argument), void *argument)
{
    child_t child = spawn(run_traced, &(job_t){run, argument});
    await_stop(&child);
    REQUIRE(ptrace(PTRACE_SETOPTIONS, child.pid, NULL, (long)PTRACE_O_TRACESYSGOOD) == 0);
    return child;
}

bool run_to_next_call(const child_t *child, call_t *call)
{
    struct __ptrace_syscall_info info;
    do {
        REQUIRE(ptrace(PTRACE_SYSCALL, child->pid, NULL, NULL) == 0);
        REQUIRE(await_stop(child) == (SIGTRAP | 0x80));
        REQUIRE(ptrace(PTRACE_GET_SYSCALL_INFO, child->pid, sizeof info, &info) > 0);
    } while (info.op != PTRACE_SYSCALL_INFO_ENTRY);
    *call = (call_t){(long)info.entry.nr, (int)info.entry.args[0]};
    REQUIRE(call->number != SYS_exit_group || info.entry.args[0] == 0);
    return call->number != SYS_exit_group;
}

bool run_to_file_call(const child_t *child, int count)
{
    for (call_t call; count > 0;) {
        if (!run_to_next_call(child, &call))
            return false;
        count -= call.number == SYS_openat || call.number == SYS_pwrite64 ||
                 call.number == SYS_ftruncate || call.number == SYS_renameat ||
                 call.number == SYS_unlinkat;
    }
    return true;
}

void leave_stopped(const child_t *child)
{
    REQUIRE(kill(child->pid, SIGSTOP) == 0 && ptrace(PTRACE_DETACH, child->pid, NULL, NULL) == 0);
    await_stop(child);
}

typedef struct round {
    bool (*play)(int round, void *argument);
    void *argument;
    int number;
} round_t;

static void play_round(void *argument)
{
    const round_t *round = argument;
    char folder[] = "round-XXXXXX";
    REQUIRE(mkdtemp(folder) && chdir(folder) == 0);
    tell_parent(round->play(round->number, round->argument) ? "played" : "over");
}

int play_rounds(bool (*play)(int round, void *argument), void *argument)
{
    enum { AT_A_TIME = 64 };
    int played = 0;
    for (int started = 0; played == started;) {
        child_t children[AT_A_TIME];
        for (int i = 0; i < AT_A_TIME; i++)
            children[i] = spawn(play_round, &(round_t){play, argument, ++started});
        for (int i = 0; i < AT_A_TIME; i++) {
            const char *line = next_line(&children[i]);
            if (!line)
                fail_msg("round %d failed", started - AT_A_TIME + i + 1);
            played += strcmp(line, "played") == 0;
        }
        join_children(children, AT_A_TIME);
    }
    return played;
}

volatile uint64_t *shared_counter(void)
{
    void *page =
        mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    return page;
}
