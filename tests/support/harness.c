/* Assertions, and the folder that a test runs in. */
#include "support/harness.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/process.h"

static char folder[PATH_MAX];

void harness_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    if (!in_child())
        _fail(file, line);
    _exit(1);
}

void harness_expect(const char *file, int line, const char *call, weir_status_t got,
                    weir_status_t expected, const char *text)
{
    if (got != expected)
        harness_fail(file, line, "%s gave %s, not %s (%s)", call, weir_status_name(got),
                     weir_status_name(expected), weir_last_error());
    if (text && !strstr(weir_last_error(), text))
        harness_fail(file, line, "%s said \"%s\", without \"%s\"", call, weir_last_error(), text);
}

int harness_enter(void **state)
{
    (void)state;
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/weir-test-XXXXXX", temporary ? temporary : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

int harness_leave(void **state)
{
    (void)state;
    kill_remaining_children();
    return chdir("/") || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void skip_without(const char *what)
{
    if (getenv("CI"))
        fail_msg("this test needs %s", what);
    fprintf(stderr, "skipped: this test needs %s\n", what);
    skip();
}

uint64_t random_next(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return random_next(state) % limit;
}

uint64_t process_memory(pid_t pid, const char *field)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/status", (int)pid);
    FILE *file = fopen(text, "re");
    REQUIRE(file);
    bool found = false;
    while (!found && fgets(text, sizeof text, file))
        found = strncmp(text, field, strlen(field)) == 0;
    fclose(file);
    REQUIRE(found);
    return 1024 * strtoull(text + strlen(field) + 1, NULL, 10);
}

int open_descriptor_count(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    REQUIRE(descriptors);
    int count = 0;
    while (readdir(descriptors))
        count++;
    closedir(descriptors);
    return count;
}

void write_text_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

char *read_whole_file(const char *path, size_t *size)
{
    struct stat info;
    FILE *file = fopen(path, "re");
    REQUIRE(file && fstat(fileno(file), &info) == 0);
    char *bytes = calloc(1, (size_t)info.st_size + 1);
    REQUIRE(bytes);
    size_t got = fread(bytes, 1, (size_t)info.st_size, file);
    fclose(file);
    if (size)
        *size = got;
    return bytes;
}
