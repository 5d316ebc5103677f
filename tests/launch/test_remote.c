/* ssh against a real sshd on loopback, mpirun, and srun against a mock. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs.h"

static const char *ssh_command[] = {"ssh", "-F", NULL, NULL};
static const weir_launch_options_t ssh = {
    .launcher = "ssh", .host = "node1", .launcher_command = ssh_command};

static void need_sshd(void)
{
    if (!ssh_command[2])
        skip_without("openssh-server");
}

static void ssh_keeps_the_common_promises(void **state)
{
    (void)state;
    need_sshd();
    check_text_stays_text(ssh);
    check_streams_and_exit_code(ssh);
    check_freeing_kills_the_group(ssh);
    check_detached_outlives_the_handle(ssh);
}

static void ssh_carries_signals_past_unread_input(void **state)
{
    (void)state;
    need_sshd();
    static char input[5 * 100000];
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = "KILL\n"[i % 5];
    weir_launch_options_t way = ssh;
    way.input = (weir_bytes_t){input, sizeof input};
    weir_process_t *process =
        start(way, SHELL("exec <&-; trap 'exit 9' INT; sleep 100 & echo $!; wait"));
    pid_t stray = await_pid(process);
    weir_process_signal(process, SIGINT);
    weir_exit_t exit;
    REQUIRE_OK(weir_process_wait(process, PATIENCE, &exit));
    REQUIRE_EQUAL(exit.code, 9);
    AWAIT(!is_running(stray));
    weir_process_free(process);

    process = start(ssh, SHELL("cat; echo $$; exec sleep 100"));
    await_pid(process);
    weir_process_signal(process, SIGTERM);
    REQUIRE_OK(weir_process_wait(process, PATIENCE, &exit));
    REQUIRE_EQUAL(exit.code, 128 + SIGTERM);
    REQUIRE_TEXT(weir_process_errors(process).data, "");
    weir_process_free(process);
}

static void launch_and_linger(void *argument)
{
    (void)argument;
    tell_parent("%d", await_pid(start(ssh, SHELL("echo $$; exec sleep 100"))));
    await_parent("never");
}

static void a_remote_program_ends_with_its_killed_caller(void **state)
{
    (void)state;
    need_sshd();
    child_t caller = spawn(launch_and_linger, NULL);
    const char *line = next_line(&caller);
    REQUIRE(line);
    pid_t pid = (pid_t)strtol(line, NULL, 10);
    REQUIRE(is_running(pid));
    signal_child(&caller, SIGKILL);
    AWAIT(!is_running(pid));
}

static void require_failure(weir_process_t *process, int code, const char *text)
{
    weir_exit_t exit;
    REQUIRE_OK(weir_process_wait(process, PATIENCE, &exit));
    REQUIRE(code ? exit.code == code : exit.code != 0);
    REQUIRE(strstr(weir_process_errors(process).data, text));
    REQUIRE_EQUAL(weir_process_output(process).size, 0);
    weir_process_free(process);
}

static void remote_failures_come_back(void **state)
{
    (void)state;
    need_sshd();
    static const char unread[1 << 20];
    weir_launch_options_t lost = ssh, keyless = ssh;
    lost.folder = "/no such folder";
    keyless.launcher_command = WORDS("ssh", "-F", ssh_command[2], "-o", "PubkeyAuthentication=no");
    keyless.input = (weir_bytes_t){unread, sizeof unread};
    require_failure(start(ssh, WORDS("no-such-program")), 127, "no-such-program");
    require_failure(start(lost, WORDS("pwd")), 0, "/no such folder");
    require_failure(start(keyless, WORDS("pwd")), 255, "Permission denied");
}

/* -G prints the settings in force. full_silence.c waits for them to act. */
static void ssh_watches_for_silence_unless_told_otherwise(void **state)
{
    (void)state;
    need_sshd();
    weir_launch_options_t way = ssh;
    way.launcher_command = WORDS("ssh", "-G", "-F", ssh_command[2], "-o", "ConnectTimeout=7");
    weir_process_t *process = start(way, WORDS("true"));
    REQUIRE_OK(weir_process_wait(process, PATIENCE, NULL));
    REQUIRE(strstr(weir_process_output(process).data, "\nserveraliveinterval 15\n"));
    REQUIRE(strstr(weir_process_output(process).data, "\nconnecttimeout 7\n"));
    weir_process_free(process);
}

static void a_mock_srun_keeps_the_common_promises(void **state)
{
    (void)state;
    weir_launch_options_t srun = {.launcher = "srun", .host = "node7"};
    srun.launcher_command = WORDS(SOURCE_DIR "/tests/launch/mock_srun", "--jobid=5");
    check_text_stays_text(srun);
    char *log = read_whole_file("srun.log", NULL);
    REQUIRE_TEXT(log, "--jobid=5\n--nodes=1\n--ntasks=1\n--overlap\n--quiet\n--nodelist=node7\n");
    free(log);
    check_streams_and_exit_code(srun);
    check_freeing_kills_the_group(srun);
    check_detached_outlives_the_handle(srun);
}

static void mpirun_starts_ranks(void **state)
{
    (void)state;
    if (access("/usr/bin/mpirun", X_OK) != 0)
        skip_without("Open MPI");
    confine_mpi();
    weir_launch_options_t mpi = {.launcher = "mpi"};
    check_text_stays_text(mpi);
    check_ranks_run_beside_others(mpi, 3);
}

static void ssh_starts_ranks_and_ends_them(void **state)
{
    (void)state;
    need_sshd();
    if (access("/usr/bin/mpirun", X_OK) != 0)
        skip_without("Open MPI");
    weir_launch_options_t way = ssh;
    way.ranks = 2;
    way.environment = WORDS("W=a '$b", MPI_SETTINGS);
    finish(start(way, WORDS("sh", "-c", "echo \"$W$1\"", "-", ":")), 0, "a '$b:\na '$b:\n");
    weir_process_t *process = start(way, SHELL("echo $$; exec sleep 100"));
    pid_t rank = await_pid(process);
    weir_process_free(process);
    AWAIT(!is_running(rank));
}

static void a_log_takes_both_streams(void **state)
{
    (void)state;
    need_sshd();
    weir_launch_options_t ways[] = {{.folder = "/"}, ssh};
    for (int i = 0; i < 2; i++) {
        ways[i].log = "log";
        finish(start(ways[i], SHELL(i ? "echo far >&2" : "echo out; echo errors >&2")), 0, "");
    }
    char *log = read_whole_file("log", NULL);
    REQUIRE_TEXT(log, "out\nerrors\nfar\n");
    free(log);
    REQUIRE_OK(weir_launch_cancel(WEIR_LAUNCH(.launcher = "ssh")));
    REQUIRE_ERROR(weir_launch_cancel(WEIR_LAUNCH(.launcher = "srun")), WEIR_INVALID, "tag");
}

int main(int argc, char **argv)
{
    (void)argc;
    ssh_command[2] = getenv("SSH_SETTINGS");
    if (!ssh_command[2] && access("/usr/sbin/sshd", X_OK) == 0) {
        execl(PYTHON, PYTHON, "-B", SOURCE_DIR "/tests/launch/with_sshd.py", argv[0], NULL);
        return 1;
    }
    const struct CMUnitTest tests[] = {
        TEST(ssh_keeps_the_common_promises),
        TEST(ssh_carries_signals_past_unread_input),
        TEST(a_remote_program_ends_with_its_killed_caller),
        TEST(remote_failures_come_back),
        TEST(ssh_watches_for_silence_unless_told_otherwise),
        TEST(mpirun_starts_ranks),
        TEST(ssh_starts_ranks_and_ends_them),
        TEST(a_log_takes_both_streams),
        TEST(a_mock_srun_keeps_the_common_promises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
