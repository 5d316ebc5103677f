#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_int caught;

static void note_signal(int number)
{
    caught = number;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

weir_status_t interrupt_check(void)
{
    return caught ? weir_fail(WEIR_CANCELLED, "interrupted") : WEIR_OK;
}

void interrupt_deliver(void)
{
    int number = caught;
    if (number) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

void interrupt_block(void)
{
    sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void interrupt_await(void)
{
    sigset_t signals = ending_signals();
    int number;
    sigwait(&signals, &number);
}
