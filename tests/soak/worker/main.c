#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker.h"

enum { QUICK_TURNS = 30, PAUSE_MS = 25, LONGEST_LINE = 1024 };

static int orders = -1;

void say(const char *format, ...)
{
    char line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    size_t length = strcspn(line, "\n");
    line[length] = '\n';
    if (write(STDOUT_FILENO, line, length + 1) < 0)
        _exit(3);
}

weir_status_t report(const char *event, uint64_t number, weir_status_t status)
{
    say("%s %" PRIu64 " %s %s", event, number, weir_status_name(status),
        status == WEIR_OK ? "" : weir_last_error());
    return status;
}

static bool read_line(char *line)
{
    for (char *next = line; next < line + LONGEST_LINE && read(orders, next, 1) == 1; next++) {
        if (*next == '\n') {
            *next = '\0';
            return true;
        }
    }
    return false;
}

bool is_told(uint64_t turn)
{
    char line[LONGEST_LINE];
    struct pollfd input = {orders, POLLIN, 0};
    if (poll(&input, 1, turn < QUICK_TURNS ? 0 : PAUSE_MS) <= 0)
        return false;
    read_line(line);
    return true;
}

bool sabotages(const char *mistake)
{
    const char *wanted = getenv("SOAK_SABOTAGE");
    return wanted && strcmp(wanted, mistake) == 0;
}

static void *sleep_for_ever(void *nothing)
{
    while (pause() < 0)
        continue;
    return nothing;
}

static void sabotage(void)
{
    enum { LEAK = 40 << 20 };
    static void *volatile kept;
    if (sabotages("hang"))
        sleep_for_ever(NULL);
    if (sabotages("crash"))
        abort();
    if (sabotages("heap"))
        kept = malloc(LEAK);
    for (int i = 0; i < 2 && sabotages("pages"); i++)
        kept = mmap(NULL, LEAK, PROT_READ | PROT_WRITE,
                    (i ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (sabotages("thread"))
        pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL);
    if (sabotages("descriptor"))
        open("/", O_RDONLY);
    if (sabotages("shm"))
        close(shm_open("/soak-sabotage", O_CREAT, 0600));
    if (sabotages("stray") && fork() == 0) {
        close(STDOUT_FILENO);
        sleep_for_ever(NULL);
    }
    (void)kept;
}

/* NAME PLACE FIRST LIMIT [DETAIL] */
static weir_status_t carry_out(char **words)
{
    static const struct {
        const char *name;
        weir_status_t (*run)(const command_t *);
    } commands[] = {{"write", write_steps},       {"follow", follow_steps}, {"scan", scan_steps},
                    {"change", change_keys},      {"scan-keys", scan_keys}, {"save", save_tuples},
                    {"scan-tuples", scan_tuples}, {"front", be_front_end},  {"back", be_back_end}};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(words[0], commands[i].name) != 0)
            continue;
        weir_status_t status = commands[i].run(&(command_t){
            words[1], strtoull(words[2], NULL, 10), strtoull(words[3], NULL, 10), words[4]});
        sabotage();
        say("end %s %s", weir_status_name(status), status == WEIR_OK ? "" : weir_last_error());
        return status;
    }
    abort();
}

int main(int argc, char **argv)
{
    if (argc > 4) {
        weir_status_t status = carry_out(argv + 1);
        return status != WEIR_OK && status != WEIR_END;
    }
    orders = STDIN_FILENO;
    for (char line[LONGEST_LINE]; read_line(line);) {
        char *words[5], *rest = line;
        for (int i = 0; i < 5; i++)
            words[i] = strsep(&rest, " ");
        if (words[3]) /* and not a line that came too late to end a command */
            carry_out(words);
    }
    return 0;
}
