/* srun and sbatch against a real one-node Slurm. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "programs.h"

#define LOG "it's 100%j \\ $log"
#define LINGER "trap '' TERM; echo $$ >pid.new; mv pid.new pid; exec sleep 100"

static const weir_launch_options_t local, srun = {.launcher = "srun"};
#define SBATCH(...) WEIR_LAUNCH(.launcher = "sbatch", .log = LOG, __VA_ARGS__)
#define PENDING .launcher_command = WORDS("sbatch", "--partition=closed")

static void need_slurm(void)
{
    if (!getenv("IS_ISOLATED"))
        skip_without("Slurm, and root to run it");
}

static weir_process_t *launch(const weir_launch_options_t *options)
{
    weir_process_t *process;
    REQUIRE_OK(weir_launch(&process, options));
    return process;
}

static bool succeeds(const char *script)
{
    weir_exit_t exit = end_of(start(local, SHELL(script)));
    return exit.signal == 0 && exit.code == 0;
}

static bool is_queued(void)
{
    return succeeds("squeue -h --name=mine | grep -q .");
}

static pid_t await_lingerer(void)
{
    AWAIT(access("pid", F_OK) == 0);
    char *text = read_whole_file("pid", NULL);
    pid_t pid = (pid_t)strtol(text, NULL, 10);
    free(text);
    REQUIRE(unlink("pid") == 0 && is_running(pid));
    return pid;
}

static void require_in_log(const char *text)
{
    char *log = read_whole_file(LOG, NULL);
    if (!strstr(log, text))
        fail_msg("no '%s' in: %s", text, log);
    free(log);
}

static void enter_allocation(void)
{
    weir_process_t *salloc = start(
        local,
        SHELL("salloc --no-shell --ntasks=4 --mem=1 2>&1 | grep -o 'Granted.*' | tr -dc '0-9\n'"));
    REQUIRE_OK(weir_process_wait(salloc, PATIENCE, NULL));
    char job[32];
    snprintf(job, sizeof job, "%ld", strtol(weir_process_output(salloc).data, NULL, 10));
    weir_process_free(salloc);
    setenv("SLURM_JOB_ID", job, 1);
}

static void leave_allocation(void)
{
    REQUIRE(succeeds("scancel $SLURM_JOB_ID"));
    unsetenv("SLURM_JOB_ID");
}

static void steps_share_an_allocation(void **state)
{
    (void)state;
    need_slurm();
    enter_allocation();
    check_text_stays_text(srun);
    check_ranks_run_beside_others(srun, 4);
    check_freeing_kills_the_group(srun);
    weir_launch_options_t wide = {
        .launcher = "srun", .cores = 2, .host = "localhost", .tag = "mine"};
    finish(start(wide, SHELL("echo $SLURM_CPUS_PER_TASK; exit 5")), 5, "2\n");
    leave_allocation();
}

static void a_job_has_its_programs_words_log_and_exit_code(void **state)
{
    (void)state;
    need_slurm();
    REQUIRE(mkdir("a $b", 0700) == 0);
    write_text_file(LOG, "before\n");
    const char *show = "printf '<%s>' \"${PWD##*/}\" \"$W\" \"$@\"; echo; echo end >&2; exit 3";
    weir_exit_t exit =
        end_of(launch(SBATCH(.command = WORDS("sh", "-c", show, "-", ":", "", "'\"$x\n#SBATCH -x"),
                             .folder = "a $b", .environment = WORDS("W=`id` '"))));
    REQUIRE(exit.code == 3 && exit.signal == 0);
    require_in_log("before\n");
    require_in_log("<a $b><`id` '><:><><'\"$x\n");
    require_in_log("#SBATCH -x>\n");
    require_in_log("end\n");
    REQUIRE(succeeds("! ls -A | grep exit"));

    exit = end_of(launch(
        SBATCH(.command = WORDS("true"), .launcher_command = WORDS("sbatch", "-p", "none"))));
    REQUIRE_EQUAL(exit.code, 1);
    require_in_log("invalid partition");
}

/* An squeue that only counts its calls stands in for a controller that has stopped answering. */
static void a_jobs_end_is_noticed_with_few_questions(void **state)
{
    (void)state;
    need_slurm();
    write_text_file("squeue", "#!/bin/sh\necho >>asked; exit 1\n");
    char path[4096];
    const char *old = getenv("PATH");
    REQUIRE(old && chmod("squeue", 0700) == 0);
    snprintf(path, sizeof path, ".:%s", old);
    setenv("PATH", path, 1);
    weir_exit_t exit = end_of(launch(SBATCH(.command = WORDS("sleep", "5"))));
    setenv("PATH", path + 2, 1);
    REQUIRE(exit.code == 0 && exit.signal == 0 && succeeds("[ $(wc -l <asked) -le 3 ]"));
}

static void companions_run_at_once_and_fail_together(void **state)
{
    (void)state;
    need_slurm();
    REQUIRE(mkfifo("meet", 0600) == 0 && mkdir("sub", 0700) == 0);
    const weir_launch_options_t *reader[] = {
        WEIR_LAUNCH(.command = SHELL("echo $W; [ $SLURM_PROCID = 1 ] || exec cat ../meet >../met"),
                    .ranks = 2, .folder = "sub", .environment = WORDS("W=w"), .log = "reader"),
        NULL};
    weir_exit_t exit =
        end_of(launch(SBATCH(.command = SHELL("echo hello$W >meet"), .companions = reader)));
    REQUIRE(exit.code == 0 && exit.signal == 0);
    finish(start(local, WORDS("cat", "met", "reader")), 0, "hello\nw\nw\n");

    const weir_launch_options_t *failing[] = {WEIR_LAUNCH(.command = SHELL("cat meet; exit 6")),
                                              NULL};
    weir_process_t *job = launch(SBATCH(.command = SHELL(LINGER), .companions = failing));
    pid_t pid = await_lingerer();
    write_text_file("meet", "no log of its own\n");
    REQUIRE_EQUAL(end_of(job).code, 6);
    REQUIRE(!is_running(pid));
    require_in_log("no log of its own");
}

static void signals_and_freeing_cancel_a_job(void **state)
{
    (void)state;
    need_slurm();
    weir_process_t *job = launch(SBATCH(.command = SHELL(LINGER), .tag = "mine"));
    pid_t pid = await_lingerer();
    weir_process_signal(job, SIGINT);
    REQUIRE_EQUAL(end_of(job).signal, SIGINT);
    REQUIRE(!is_running(pid) && !is_queued());

    job = launch(SBATCH(.command = WORDS("true"), .tag = "mine", PENDING));
    AWAIT(is_queued());
    weir_process_signal(job, SIGTERM);
    REQUIRE_EQUAL(end_of(job).signal, SIGTERM);
    REQUIRE(!is_queued());

    /* This is before sbatch has submitted it. */
    weir_process_free(launch(SBATCH(.command = WORDS("true"), .tag = "mine", PENDING)));
    REQUIRE(!is_queued());
}

static void a_job_that_another_cancels_has_failed(void **state)
{
    (void)state;
    need_slurm();
    weir_process_t *job = launch(SBATCH(.command = WORDS("true"), .tag = "mine", PENDING));
    AWAIT(is_queued());
    REQUIRE(succeeds("scancel --name=mine"));
    REQUIRE_EQUAL(end_of(job).signal, SIGKILL);
    require_in_log("CANCELLED");

    job = launch(SBATCH(.command = SHELL(LINGER), .tag = "mine"));
    pid_t pid = await_lingerer();
    REQUIRE(succeeds("scancel --name=mine"));
    REQUIRE_EQUAL(end_of(job).code, 128 + SIGTERM);
    REQUIRE(!is_running(pid));
}

static void launch_and_linger(void *options)
{
    launch(options);
    await_parent("never");
}

static void check_cancel_after_kill(const char *launcher)
{
    weir_launch_options_t options =
        *WEIR_LAUNCH(.launcher = launcher, .command = SHELL(LINGER), .log = LOG, .tag = "mine");
    child_t caller = spawn(launch_and_linger, &options);
    pid_t pid = await_lingerer();
    signal_child(&caller, SIGKILL);
    REQUIRE_OK(weir_launch_cancel(WEIR_LAUNCH(.launcher = launcher, .tag = "min")));
    REQUIRE(is_running(pid));
    REQUIRE_OK(weir_launch_cancel(&options));
    REQUIRE(!is_running(pid) && !is_queued() && succeeds("! ls -A | grep exit"));
}

static void what_a_killed_caller_left_is_cancelled(void **state)
{
    (void)state;
    need_slurm();
    check_cancel_after_kill("sbatch");
    check_cancel_after_kill("srun");
    enter_allocation();
    check_cancel_after_kill("srun");
    finish(start(srun, WORDS("echo", "the allocation stays")), 0, "the allocation stays\n");
    leave_allocation();

    weir_process_free(
        launch(SBATCH(.command = WORDS("true"), .tag = "mine", .detach = true, PENDING)));
    REQUIRE(is_queued());
    REQUIRE_OK(weir_launch_cancel(SBATCH(.tag = "mine")));
    REQUIRE(!is_queued());
}

int main(int argc, char **argv)
{
    (void)argc;
    if (!getenv("IS_ISOLATED") && access("/usr/sbin/slurmd", X_OK) == 0 && geteuid() == 0) {
        execl(PYTHON, PYTHON, "-B", SOURCE_DIR "/tests/launch/with_slurm.py", argv[0], NULL);
        return 1;
    }
    const struct CMUnitTest tests[] = {
        TEST(steps_share_an_allocation),
        TEST(a_job_has_its_programs_words_log_and_exit_code),
        TEST(a_jobs_end_is_noticed_with_few_questions),
        TEST(companions_run_at_once_and_fail_together),
        TEST(signals_and_freeing_cancel_a_job),
        TEST(a_job_that_another_cancels_has_failed),
        TEST(what_a_killed_caller_left_is_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
