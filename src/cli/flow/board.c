#include "cli/flow/board.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/message.h"
#include "cli/support.h"
#include "cli/text.h"

enum { NAMED_MAX = 100, NAME_COLUMNS = 24, ROWS_MAX = 20 };
#define TOTALS_EVERY 30.0 /* seconds */

typedef enum phase { PHASE_WAITING, PHASE_RUNNING, PHASE_DONE, PHASE_OTHER } phase_t;

typedef struct counts_text {
    char s[200];
} counts_text_t;

static counts_text_t counts_text(const weir_task_counts_t *tally)
{
    const struct {
        uint64_t count;
        const char *name;
    } parts[] = {{tally->done, "done"},       {tally->running, "running"},
                 {tally->waiting, "waiting"}, {tally->failed, "failed"},
                 {tally->stopped, "stopped"}, {tally->skipped, "skipped"}};
    uint64_t all = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        all += parts[i].count;
    counts_text_t text = {""};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t length = strlen(text.s);
        if (parts[i].count > 0 && all == 1)
            snprintf(text.s, sizeof text.s, "%s", parts[i].name);
        else if (parts[i].count > 0)
            snprintf(text.s + length, sizeof text.s - length, "%s%" PRIu64 " %s",
                     length ? ", " : "", parts[i].count, parts[i].name);
    }
    return text;
}

static phase_t phase_of(const weir_task_counts_t *tally)
{
    if (tally->running > 0 || (tally->waiting > 0 && tally->done > 0))
        return PHASE_RUNNING;
    if (tally->failed + tally->stopped > 0)
        return PHASE_OTHER;
    return tally->done > 0 ? PHASE_DONE : PHASE_WAITING;
}

void board_open(board_t *board, const weir_workflow_t *workflow, bool quiet)
{
    const char *terminal = getenv("TERM");
    *board = (board_t){.workflow = workflow,
                       .quiet = quiet,
                       .live = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0,
                       .phases = must(calloc(workflow->module_count, 1))};
}

void board_erase(board_t *board)
{
    if (board->lines > 0)
        fprintf(stderr, "\033[%dA\033[J", board->lines);
    board->lines = 0;
}

static void draw_module(board_t *board, size_t index, const weir_task_counts_t *tally)
{
    static const char *const colours[] = {"2", "36", "32", "31"};
    fprintf(stderr, "  \033[%sm\u25CF\033[m ", colours[phase_of(tally)]);
    put_text(stderr, board->workflow->modules[index]->name);
    fprintf(stderr, "\033[%dG\033[K  %s\n", NAME_COLUMNS + 5, counts_text(tally).s);
    board->lines++;
}

/* With more modules than rows, those that run or have failed are the ones shown. Lines are not
 * wrapped meanwhile, so that they can be counted. */
static void draw(board_t *board, const weir_run_status_t *status)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int rows = size.ws_row > 2 ? MIN(size.ws_row - 2, ROWS_MAX) : ROWS_MAX;
    bool all = board->workflow->module_count <= (size_t)rows;
    board_erase(board);
    fputs("\033[?7l", stderr);
    for (size_t i = 0; i < board->workflow->module_count && board->lines < rows; i++) {
        phase_t phase = phase_of(status->modules[i]);
        if (all || phase == PHASE_RUNNING || phase == PHASE_OTHER)
            draw_module(board, i, status->modules[i]);
    }
    long seconds = (long)status->elapsed;
    fprintf(stderr, "  %ld:%02ld:%02ld  %s\033[?7h\n", seconds / 3600, seconds / 60 % 60,
            seconds % 60, counts_text(&status->tasks).s);
    board->lines++;
}

/* A module is told of twice at most, though one that fires for each step comes and goes. */
static void tell_changes(board_t *board, const weir_run_status_t *status)
{
    size_t count = board->workflow->module_count;
    for (size_t i = 0; i < count && count <= NAMED_MAX; i++) {
        phase_t phase = phase_of(status->modules[i]);
        bool may_fire = board->workflow->modules[i]->each_step && status->tasks.running > 0;
        if (phase <= board->phases[i] || (phase == PHASE_DONE && may_fire))
            continue;
        board->phases[i] = (unsigned char)phase;
        if (phase != PHASE_OTHER)
            say("%s: %s", board->workflow->modules[i]->name, counts_text(status->modules[i]).s);
    }
    if (status->elapsed >= board->told + MAX(TOTALS_EVERY, board->told / 4)) {
        board->told = status->elapsed;
        say("after %.0f s: %s", status->elapsed, counts_text(&status->tasks).s);
    }
}

void board_update(board_t *board, const weir_run_status_t *status)
{
    board->has_begun = true;
    if (board->quiet)
        return;
    if (!board->live)
        tell_changes(board, status);
    else if (tcgetpgrp(STDERR_FILENO) == getpgrp())
        draw(board, status);
    else
        board->lines = 0;
}

void board_close(board_t *board)
{
    free(board->phases);
}
