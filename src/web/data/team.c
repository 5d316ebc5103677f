#include "web/data/team.h"

#include <pthread.h>
#include <stdatomic.h>

enum { HELPERS = 3, STRETCH_STEPS = 1024, LEAST_STRETCHES = 8, ROUND_STRETCHES = 32 };

/* Each thread takes the next stretch of steps, until there is none or the time is up. */
typedef struct round {
    uint64_t first, count;
    double deadline;
    _Atomic uint64_t taken;
    struct stretch {
        series_t series;
        bool is_read;
    } stretches[ROUND_STRETCHES];
} round_t;

typedef struct helper {
    quantity_t quantity;
    round_t *round;
    pthread_t thread;
} helper_t;

static void read_stretches(round_t *round, quantity_t *quantity)
{
    for (uint64_t i; clock_now() < round->deadline && (i = round->taken++) < round->count;) {
        series_t series = {.next = round->first + i * STRETCH_STEPS};
        uint64_t end = series.next + STRETCH_STEPS;
        bool is_read = series.next >= quantity->steps.first &&
                       series_extend(&series, quantity, end, INFINITY) == WEIR_OK;
        round->stretches[i] = (struct stretch){series, is_read};
        if (!is_read)
            round->taken = round->count;
    }
}

static void *help(void *context)
{
    helper_t *helper = context;
    read_stretches(helper->round, &helper->quantity);
    return NULL;
}

/* Adds the stretches up to the first that was not read, and tells whether that was all. */
static bool gather(round_t *round, series_t *series)
{
    bool is_whole = true;
    for (struct stretch *at = round->stretches; at < round->stretches + round->count; at++) {
        is_whole &= at->is_read;
        for (size_t i = 0; is_whole && i < at->series.points.count; i++) {
            const series_point_t *point = &at->series.points.items[i];
            is_whole = series_add(series, point->step, point->time, point->spread) == WEIR_OK;
        }
        series->next = is_whole ? at->series.next : series->next;
        free(at->series.points.items);
    }
    return is_whole;
}

static void read_together(series_t *series, quantity_t *quantity, helper_t *helpers, uint64_t end,
                          double deadline)
{
    for (bool goes_on = true; goes_on && series->next + STRETCH_STEPS <= end;) {
        round_t round = {series->next, MIN((end - series->next) / STRETCH_STEPS, ROUND_STRETCHES),
                         .deadline = deadline};
        helper_t *helper = helpers;
        for (; helper < helpers + HELPERS; helper++) {
            helper->round = &round;
            if (thread_start(&helper->thread, "weir-series", help, helper) != WEIR_OK)
                break;
        }
        read_stretches(&round, quantity);
        while (helper > helpers)
            pthread_join((--helper)->thread, NULL);
        goes_on = gather(&round, series);
    }
}

/* Whatever fails is left to the one thread, which then meets the cause itself. */
weir_status_t team_extend(series_t *series, quantity_t *quantity, uint64_t end, double deadline)
{
    const source_t *source = quantity->sources[0];
    series->next = MAX(series->next, quantity->steps.first);
    bool is_worthwhile = series->next + (uint64_t)LEAST_STRETCHES * STRETCH_STEPS <= end &&
                         !quantity->expression &&
                         strcmp(source->resolution->locations[0]->engine, "file") == 0;
    helper_t *helpers = is_worthwhile ? calloc(HELPERS, sizeof *helpers) : NULL;
    subject_t subject = {source->name, .var = quantity->name, .block = quantity->block};
    bool is_ready = helpers;
    for (int i = 0; is_ready && i < HELPERS; i++)
        is_ready = quantity_open(&helpers[i].quantity, &quantity->opener, &subject) == WEIR_OK &&
                   quantity_version(&helpers[i].quantity) == quantity_version(quantity);
    if (is_ready)
        read_together(series, quantity, helpers, end, deadline);
    for (int i = 0; helpers && i < HELPERS; i++)
        quantity_close(&helpers[i].quantity, WEIR_END); /* the opener need not keep these readers */
    free(helpers);
    return series_extend(series, quantity, end, deadline);
}
