/* The program behind `weir web`. web/handover.h says how it gets its arguments. */
#include <malloc.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "web/handover.h"
#include "web/server/bundle.h"
#include "web/server/dataset.h"
#include "web/server/http.h"
#include "web/server/revival.h"
#include "web/server/watch.h"

enum { READER_SECONDS = 10, EXIT_USAGE = 2 };

static weir_status_t set_site(char **words)
{
    const char *folder = handed_value(words, "0") ? handed_value(words, "0") : ".";
    struct stat about;
    if (!realpath(folder, site.root.s) || stat(site.root.s, &about) != 0)
        return fail_errno("cannot serve '%s'", folder);
    if (!S_ISDIR(about.st_mode) || dataset_format(site.root.s))
        return fail(WEIR_INVALID,
                    "'%s' is not a folder of runs and data; give the one that holds it", folder);
    if (!realpath("/proc/self/exe", site.program.s))
        return fail_errno("cannot find this program");
    site.weir = handed_value(words, "weir");
    site.session = handed_value(words, "session");
    site.bundle = path_of("%s/" BUNDLE_FROM_BIN, folder_of(site.weir).s);
    site.config = getenv("WEIR_CONFIG") ? getenv("WEIR_CONFIG") : "/dev/null";
    /* With a reader's lock on it, a simulation's next opening of its own file would fail. */
    site.has_set_locking = !getenv(HDF5_LOCKING) && setenv(HDF5_LOCKING, "FALSE", 0) == 0;
    gethostname(site.host, sizeof site.host - 1);
    const struct passwd *user = getpwuid(geteuid());
    snprintf(site.user, sizeof site.user, "%s", user ? user->pw_name : "owner");
    return random_digits(site.token, TOKEN_BYTES);
}

static weir_status_t open_listener(char **argv, uint16_t port, int *listener)
{
    if (handed_value(argv, "revived"))
        return revival_resume(argv, listener);
    TRY(http_listen(&port, listener));
    TRY(revival_prepare(argv, *listener));
    if (bundle_check() != WEIR_OK)
        log_warning("%s", weir_last_error());
    printf("http://127.0.0.1:%u/?token=%s\n", port, site.token);
    return fflush(stdout) == 0 ? WEIR_OK : fail_errno("cannot print the address");
}

static weir_status_t serve(char **argv, uint16_t port)
{
    TRY(set_site(argv + 1));
    /* Otherwise each connection's thread would keep the largest answer that it ever made. */
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    json_object_seed(0);
    signal(SIGPIPE, SIG_IGN);
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_SETMASK, &endings, NULL);

    int listener = -1;
    TRY(open_listener(argv, port, &listener));
    TRY(http_start(listener));
    while (sigtimedwait(&endings, NULL, &(struct timespec){2, 0}) < 0)
        datasets_expire(READER_SECONDS);

    pthread_sigmask(SIG_UNBLOCK, &endings, NULL); /* a second one ends it at once */
    site.stopping = true;
    watches_wake();
    http_stop();
    watches_join();
    datasets_expire(0);
    return WEIR_OK;
}

int main(int argc, char **argv)
{
    char **words = argv + MIN(argc, 1);
    if (handed_value(words, "probe")) {
        weir_status_t status = dataset_probe(handed_value(words, "probe"));
        fputs(status == WEIR_OK ? "" : weir_last_error(), stdout);
        return (int)status;
    }
    if (!handed_value(words, "weir"))
        return handed_exit(fail(WEIR_INVALID, "run this as `weir web`"), EXIT_USAGE);
    const char *text = handed_value(words, "port");
    uint64_t port = 0;
    if (text && (!take_count(&text, &port) || *text || port > UINT16_MAX))
        return handed_exit(fail(WEIR_INVALID, "--port is from 0 to %d", UINT16_MAX), EXIT_USAGE);
    return handed_exit(serve(argv, (uint16_t)port), EXIT_FAILURE);
}
