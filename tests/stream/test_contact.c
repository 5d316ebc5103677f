/* The contact file, through which the ends of a stream meet. */
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

static struct stat contact_file(void)
{
    struct stat info;
    AWAIT(stat(CONTACT, &info) == 0);
    return info;
}

static void only_its_owner_may_read_it(void)
{
    mode_t before = umask(0);
    start_writer("");
    umask(before);
    REQUIRE_EQUAL(contact_file().st_mode & 0777, 0600);
}

static void a_group_may_be_let_in(void)
{
    char options[128];
    snprintf(options, sizeof options, "group=%s", getgrgid(getegid())->gr_name);
    mode_t before = umask(077);
    start_writer(options);
    umask(before);
    REQUIRE_EQUAL(contact_file().st_mode & 0777, 0640);
    REQUIRE_EQUAL(contact_file().st_gid, getegid());
    REQUIRE_ERROR(RUN(start_program(1), "open-writer stream:other?group=no-such-group"),
                  WEIR_INVALID, "no-such-group");
}

static void a_second_writer_is_refused_and_harms_nothing(void)
{
    program_t *writer = start_writer("");
    DO(writer, "write 2");
    contact_file();
    program_t *rival = start_program(setting.writers);
    REQUIRE_ERROR(RUN(rival, "open-writer %s", live_stream("")), WEIR_BUSY, "live");
    program_t *reader = start_reader("");
    FINISH(writer, reader, 2);
    DO(rival, "open-writer %s", live_stream(""));
}

/* With `stale`, the rivals race to take over from a killed writer. */
static void race_to_open(bool stale)
{
    if (stale)
        signal_program(start_writer(""), SIGKILL);
    program_t *rivals[] = {start_program(1), start_program(1), start_program(1)};
    program_t *winner = NULL;
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        order(rivals[i], "open-writer %s", live_stream(""));
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        weir_status_t status = outcome(rivals[i]);
        REQUIRE(status == WEIR_BUSY || (status == WEIR_OK && !winner));
        winner = status == WEIR_OK ? rivals[i] : winner;
    }
    REQUIRE(winner);
    DO(winner, "write 1");
    program_t *reader = start_reader("");
    FINISH(winner, reader, 1);
}

static void of_writers_that_open_at_once_one_wins(void)
{
    race_to_open(false);
    race_to_open(true);
}

static void one_left_by_a_killed_run_is_ignored(void)
{
    program_t *killed = start_writer("");
    DO(killed, "write 5");
    signal_program(killed, SIGKILL);
    contact_file();
    program_t *reader = start_reader("");
    REQUIRE_STATUS(RUN(reader, "next 0.05"), WEIR_TIMEOUT);
    program_t *writer = start_writer("");
    DO(writer, "write 2");
    FINISH(writer, reader, 2);
}

static void a_run_killed_while_taking_over_is_ignored_too(void)
{
    signal_program(start_writer(""), SIGKILL);
    contact_file();
    REQUIRE(rename(CONTACT, CONTACT ".next") == 0);
    write_text_file(CONTACT, "");
    program_t *writer = start_writer("");
    program_t *reader = start_reader("");
    DO(writer, "write 2");
    FINISH(writer, reader, 2);
    AWAIT(entries_in(".") == 0);
}

static void one_that_a_crash_left_empty_is_ignored(void)
{
    write_text_file(CONTACT, "");
    program_t *reader = start_reader("");
    REQUIRE_STATUS(RUN(reader, "next 0.05"), WEIR_TIMEOUT);
    program_t *writer = start_writer("");
    DO(writer, "write 2");
    FINISH(writer, reader, 2);
}

/* Copies the contact file to the stream "forged", with one digit of the secret changed. */
static void forge_contact(void)
{
    contact_file();
    char *text = read_whole_file(CONTACT, NULL);
    char *secret = strstr(text, "secret");
    REQUIRE(secret);
    char *digit = strchr(secret, '\n') - 1;
    *digit = *digit == '0' ? '1' : '0';
    write_text_file("forged.contact", text);
    free(text);
}

static void a_wrong_secret_gets_nothing(void)
{
    program_t *writer = start_writer("");
    DO(writer, "write 2");
    forge_contact();
    program_t *stranger = start_program(setting.readers);
    weir_stream_status_t *status;
    DO(stranger, "open-reader stream:forged");
    REQUIRE_STATUS(RUN(stranger, "next 0.2"), WEIR_TIMEOUT);
    REQUIRE(weir_stream_status("stream:forged", NULL, &status) != WEIR_OK);
    REQUIRE(live_status()->reader_count == 0 && live_status()->awaited_readers == 1);
    program_t *reader = start_reader("");
    FINISH(writer, reader, 2);
}

static void nothing_is_left_after_a_close(void)
{
    program_t *writer = start_writer("");
    program_t *reader = start_reader("");
    DO(writer, "write 2");
    FINISH(writer, reader, 2);
    AWAIT(entries_in(".") == 0);
}

/* Memory that has no name in /dev/shm while it is in use cannot be left there by a kill. */
static void require_no_named_memory(const program_t *program)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/maps", (int)program->children[0].pid);
    FILE *maps = fopen(line, "re");
    REQUIRE(maps);
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "-s ") && !strstr(line, "(deleted)"))
            fail_msg("this would outlive a kill: %s", line);
    fclose(maps);
}

static void a_kill_leaves_only_the_contact_file(void)
{
    program_t *writer = start_writer("full=spill&" ONE_STEP);
    program_t *reader = start_reader("");
    DO(writer, "write 4");
    TAKE(reader, 0);
    require_no_named_memory(writer);
    require_no_named_memory(reader);
    signal_program(reader, SIGKILL);
    signal_program(writer, SIGKILL);
    AWAIT(entries_in(".") == 1);
    DO(start_writer("readers=0"), "close-writer");
    AWAIT(entries_in(".") == 0);
}

int main(void)
{
    static const stream_test_t tests[] = {
        SLOW(only_its_owner_may_read_it),
        SLOW(a_group_may_be_let_in),
        QUICK(a_second_writer_is_refused_and_harms_nothing),
        QUICK(of_writers_that_open_at_once_one_wins),
        QUICK(one_left_by_a_killed_run_is_ignored),
        SLOW(a_run_killed_while_taking_over_is_ignored_too),
        SLOW(one_that_a_crash_left_empty_is_ignored),
        SLOW(a_wrong_secret_gets_nothing),
        QUICK(nothing_is_left_after_a_close),
        QUICK(a_kill_leaves_only_the_contact_file),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
