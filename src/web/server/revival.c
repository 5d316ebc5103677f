#include "web/server/revival.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "web/handover.h"
#include "web/server/site.h"

enum { MOST_WORDS = 32 };

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

/* It goes in a file with no name, since other users can see a command line. */
static struct {
    int listener;
    bool has_set_locking;
    char token[sizeof site.token];
} legacy;
static int legacy_file;
static char **words;

weir_status_t revival_prepare(char **argv, int listener)
{
    static char *longer[MOST_WORDS], word[32];
    legacy.listener = listener;
    legacy.has_set_locking = site.has_set_locking;
    memcpy(legacy.token, site.token, sizeof legacy.token);
    if ((legacy_file = memfd_create("weir-web", MFD_CLOEXEC)) < 0)
        return fail_errno("cannot make a file in memory");

    size_t count = 0;
    for (; argv[count] && count + 2 < MOST_WORDS; count++)
        longer[count] = argv[count];
    snprintf(word, sizeof word, "revived=%d", legacy_file);
    longer[count] = word;
    words = longer;
    return io_write_at(legacy_file, &legacy, sizeof legacy, 0, "the server's state");
}

weir_status_t revival_resume(char **argv, int *listener)
{
    legacy_file = (int)strtol(handed_value(argv, "revived"), NULL, 10);
    TRY(io_read_at(legacy_file, &legacy, sizeof legacy, 0, "the server's state"));
    fcntl(legacy_file, F_SETFD, FD_CLOEXEC);
    fcntl(legacy.listener, F_SETFD, FD_CLOEXEC);
    *listener = legacy.listener;
    site.has_set_locking = legacy.has_set_locking;
    memcpy(site.token, legacy.token, sizeof site.token);
    words = argv;
    log_warning("the server crashed, as HDF5 can on a file that changes, and has started again");
    return WEIR_OK;
}

static void revive(int crash)
{
    fcntl(legacy_file, F_SETFD, 0);
    fcntl(legacy.listener, F_SETFD, 0);
    if (!site.stopping)
        execv(site.program.s, words);
    signal(crash, SIG_DFL);
    raise(crash);
}

void revival_arm(void)
{
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = revive}, NULL);
}

void revival_cover_thread(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaddset(&set, crashes[i]);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
