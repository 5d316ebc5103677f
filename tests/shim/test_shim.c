/* The shim does what it says, so that passing under it means something. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/harness.h"

/* A process that is held up for longer than the delay sees no staleness, so each test tries again.
 */
enum { TRIES = 50 };

static void locks_and_inotify_are_refused(void **state)
{
    (void)state;
    int fd = open("file", O_RDWR | O_CREAT, 0600);
    int watcher = inotify_init1(0);
    REQUIRE(fd >= 0 && flock(fd, LOCK_EX) != 0 && lockf(fd, F_LOCK, 0) != 0);
    REQUIRE(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0);
    REQUIRE(inotify_add_watch(watcher, ".", IN_CREATE) < 0);
    close(watcher);
    close(fd);
}

static void a_write_is_held_until_the_file_is_closed(void **state)
{
    (void)state;
    struct stat info;
    int fd = open("file", O_WRONLY | O_CREAT, 0600);
    REQUIRE(pwrite(fd, "abc", 3, 0) == 3);
    REQUIRE(syscall(SYS_fstat, fd, &info) == 0 && info.st_size == 0);
    REQUIRE(close(dup(fd)) == 0);
    REQUIRE(syscall(SYS_fstat, fd, &info) == 0 && info.st_size == 3);
    close(fd);
}

static bool is_found(const char *name)
{
    return access(name, F_OK) == 0;
}

static bool is_listed(const char *name)
{
    bool found = false;
    DIR *folder = opendir(".");
    REQUIRE(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        found |= strcmp(entry->d_name, name) == 0;
    closedir(folder);
    return found;
}

/* write_text_file() goes past the shim, and so acts as another client. */
static void require_late(bool (*is_visible)(const char *name))
{
    for (int try = 0; try < TRIES; try++) {
        char name[16];
        snprintf(name, sizeof name, "%d", try);
        REQUIRE(!is_visible(name));
        write_text_file(name, "");
        if (is_visible(name))
            continue;
        while (!is_visible(name))
            usleep(1000);
        return;
    }
    fail_msg("a new name was always visible at once");
}

static void a_new_name_is_found_late(void **state)
{
    (void)state;
    require_late(is_found);
}

static void a_new_name_is_listed_late(void **state)
{
    (void)state;
    require_late(is_listed);
}

static void growth_is_seen_late(void **state)
{
    (void)state;
    bool late = false;
    for (int try = 0; try < TRIES && !late; try++) {
        char byte;
        write_text_file("file", "");
        int fd = open("file", O_RDONLY);
        write_text_file("file", "a");
        for (; pread(fd, &byte, 1, 0) == 0; usleep(1000))
            late = true;
        close(fd);
    }
    REQUIRE(late);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(locks_and_inotify_are_refused), TEST(a_write_is_held_until_the_file_is_closed),
        TEST(a_new_name_is_found_late),      TEST(a_new_name_is_listed_late),
        TEST(growth_is_seen_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
