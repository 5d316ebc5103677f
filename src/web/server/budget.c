#include "web/server/budget.h"

#define PATIENCE 60.0 /* seconds */

typedef struct budget {
    const char *work;
    size_t size, each, used;
} budget_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;
static budget_t budgets[] = {
    [LOAD_HEAVY] = {"answers", 40 * MIB, 12 * MIB, 0},
    [LOAD_DOWNLOAD] = {"downloads", 4 * DOWNLOAD_BYTES, DOWNLOAD_BYTES, 0}};

static bool has_room(const budget_t *budget)
{
    return budget->used + budget->each <= budget->size;
}

weir_status_t budget_take(portion_t *held, load_t load)
{
    budget_t *budget = &budgets[load];
    double deadline = clock_deadline(PATIENCE);
    pthread_mutex_lock(&lock);
    while (!has_room(budget) && clock_wait(&freed, &lock, deadline))
        continue;
    bool is_taken = has_room(budget);
    *held = (portion_t){load, is_taken ? budget->each : 0};
    budget->used += held->bytes;
    pthread_mutex_unlock(&lock);
    return is_taken
               ? WEIR_OK
               : fail(WEIR_TIMEOUT, "the server is busy with other %s; try again", budget->work);
}

void budget_set(portion_t *held, size_t bytes)
{
    pthread_mutex_lock(&lock);
    budgets[held->load].used += bytes - held->bytes;
    if (bytes < held->bytes)
        pthread_cond_broadcast(&freed);
    held->bytes = bytes;
    pthread_mutex_unlock(&lock);
}
