#include "session.h"

#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum { MOST_DAEMONS = 64 };

static weir_session_t *session;
static const weir_survey_t *survey;
static int daemons[MOST_DAEMONS];

int session_enter(void **state)
{
    int result = harness_enter(state);
    char folder[512], options[1024];
    REQUIRE(getcwd(folder, sizeof folder));
    setenv("WEIR_TREE_STATE", "state", 1);
    static char earlier[256] = "?";
    if (*earlier == '?')
        snprintf(earlier, sizeof earlier, "%s",
                 getenv("ASAN_OPTIONS") ? getenv("ASAN_OPTIONS") : "");
    snprintf(options, sizeof options, "%s:log_path=%s/sanitizer", earlier, folder);
    setenv("ASAN_OPTIONS", options, 1);
    setenv("UBSAN_OPTIONS", strrchr(options, ':') + 1, 1);
    setenv("TSAN_OPTIONS", strrchr(options, ':') + 1, 1);
    return result;
}

static bool ends(int daemon, int milliseconds)
{
    return poll(&(struct pollfd){.fd = daemon, .events = POLLIN}, 1, milliseconds) == 1;
}

static size_t count_daemons(void)
{
    return survey ? survey->count : 0;
}

int session_leave(void **state)
{
    for (size_t i = 0; i < count_daemons(); i++) {
        pidfd_send_signal(daemons[i], SIGKILL, NULL, 0);
        ends(daemons[i], 60000);
        close(daemons[i]);
    }
    weir_survey_free(survey);
    weir_session_close(session);
    survey = NULL;
    session = NULL;
    glob_t reports;
    bool has_reports = glob("sanitizer.*", 0, NULL, &reports) == 0;
    if (has_reports) {
        char *report = read_whole_file(reports.gl_pathv[0], NULL);
        fputs(report, stderr);
        free(report);
    }
    globfree(&reports);
    return harness_leave(state) || has_reports ? -1 : 0;
}

weir_session_t *session_up(const char *text)
{
    char file[4096];
    snprintf(file, sizeof file, "[session]\nname = test\n%s", text);
    write_text_file("session.ini", file);
    REQUIRE_OK(weir_session_start(
        &session, WEIR_SESSION(.file = "session.ini", .program = BUILD_DIR "/bin/weir")));
    REQUIRE_OK(weir_session_survey(session, LONG, &survey));
    REQUIRE(survey->count == survey->planned && survey->count <= MOST_DAEMONS);
    for (size_t i = 0; i < survey->count; i++)
        REQUIRE((daemons[i] = pidfd_open((pid_t)survey->daemons[i]->pid, 0)) >= 0);
    return session;
}

void session_down(void)
{
    REQUIRE_OK(weir_session_stop(session, LONG));
    await_daemons();
}

void await_daemons(void)
{
    for (size_t i = 0; i < count_daemons(); i++)
        REQUIRE(ends(daemons[i], 60000));
}

const weir_daemon_info_t *daemon_at(unsigned domain, uint32_t rank)
{
    const weir_daemon_info_t *daemon = weir_survey_find(survey, (uint64_t)domain << 56 | rank);
    REQUIRE(daemon);
    return daemon;
}

void kill_daemon(unsigned domain, uint32_t rank)
{
    for (size_t i = 0; i < count_daemons(); i++)
        if (survey->daemons[i] == daemon_at(domain, rank))
            REQUIRE(pidfd_send_signal(daemons[i], SIGKILL, NULL, 0) == 0 &&
                    ends(daemons[i], 60000));
}

static bool has_stopped(pid_t pid)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/stat", pid);
    glob_t threads;
    REQUIRE(glob(pattern, 0, NULL, &threads) == 0);
    bool all = true;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char line[256];
        FILE *file = fopen(threads.gl_pathv[i], "re");
        REQUIRE(file && fgets(line, sizeof line, file));
        all &= strstr(line, ") T ") != NULL;
        fclose(file);
    }
    globfree(&threads);
    return all;
}

void stop_daemon(unsigned domain, uint32_t rank)
{
    pid_t pid = (pid_t)daemon_at(domain, rank)->pid;
    REQUIRE(kill(pid, SIGSTOP) == 0);
    AWAIT(has_stopped(pid));
}

end_t join_stream(weir_tree_role_t role, const char *domain, int rank,
                  const weir_tree_graphs_t *graphs)
{
    weir_tree_options_t options = WEIR_TREE_OPTIONS_INIT;
    options.domain = domain;
    options.rank = rank;
    end_t end;
    REQUIRE_OK(weir_tree_attach(&end.service, "test", "test", role, &options));
    REQUIRE_OK(weir_tree_subscribe(&end.stream, end.service, "test", graphs));
    return end;
}
