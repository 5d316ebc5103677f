/* A host that falls silent, which a stopped sshd stands in for. It takes a minute. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs.h"

/* The parent of its session's leader. */
#define SAY_SSHD "set -- $(cat /proc/$$/stat); set -- $(cat /proc/$6/stat); echo $4; "

static void a_silent_host_is_given_up(void **state)
{
    (void)state;
    if (!getenv("SSH_SETTINGS"))
        skip_without("openssh-server");
    weir_launch_options_t ssh = {.launcher = "ssh", .host = "node1"};
    ssh.launcher_command = WORDS("ssh", "-F", getenv("SSH_SETTINGS"));
    weir_process_t *process = start(ssh, SHELL(SAY_SSHD "exec sleep 300"));
    pid_t sshd = await_pid(process);
    REQUIRE(sshd > 1 && kill(sshd, SIGSTOP) == 0);
    weir_exit_t exit = {0};
    weir_status_t status = weir_process_wait(process, 2 * PATIENCE, &exit);
    kill(sshd, SIGCONT);
    REQUIRE_OK(status);
    REQUIRE_EQUAL(exit.code, 255);
    weir_process_free(process);
}

int main(int argc, char **argv)
{
    (void)argc;
    if (!getenv("SSH_SETTINGS") && access("/usr/sbin/sshd", X_OK) == 0) {
        execl(PYTHON, PYTHON, "-B", SOURCE_DIR "/tests/launch/with_sshd.py", argv[0], NULL);
        return 1;
    }
    const struct CMUnitTest tests[] = {TEST(a_silent_host_is_given_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
