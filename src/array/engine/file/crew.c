#include "array/engine/file/crew.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { USUAL_THREADS = 8 };

/* A codec takes this many bytes to repay the start of a thread. */
#define WORTH_A_CODER (256 * KIB)

weir_status_t crew_limit(uint64_t option, size_t *limit)
{
    *limit = option == WEIR_UNSET ? USUAL_THREADS : option;
    if (*limit < 1 || *limit > MOST_THREADS)
        return fail(WEIR_INVALID, "threads=%" PRIu64 ": expected 1 to %d", option, MOST_THREADS);
    return WEIR_OK;
}

size_t crew_size(size_t limit, bool has_codec, uint64_t bytes)
{
    /* Without a codec, two cores already draw much of what the memory can give. */
    size_t size = MIN(limit, has_codec ? bytes / WORTH_A_CODER : 1 + (bytes >= WORTH_A_PARTNER));
    cpu_set_t cores;
    if (size < 2 || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return MIN(size, (size_t)CPU_COUNT(&cores));
}

static void lend_a_hand(void *argument)
{
    struct hand *hand = argument;
    hand->crew->work(hand->crew->context, (size_t)(hand - hand->crew->hands) + 1);
}

void crew_start(crew_t *crew, size_t size, void (*work)(void *context, size_t worker),
                void *context)
{
    crew->work = work;
    crew->context = context;
    for (crew->started = 0; crew->started + 1 < size; crew->started++) {
        struct hand *hand = &crew->hands[crew->started];
        hand->crew = crew;
        if (!partner_start(&hand->partner, lend_a_hand, hand))
            return;
    }
}

void crew_finish(crew_t *crew)
{
    while (crew->started > 0)
        partner_finish(&crew->hands[--crew->started].partner);
}

typedef struct tasks {
    weir_status_t (*task)(void *context, size_t worker, uint64_t number);
    void *context;
    uint64_t count;
    atomic_uint_fast64_t next;
    atomic_bool failed;
    failure_t failure;
} tasks_t;

static void take_tasks(void *context, size_t worker)
{
    tasks_t *tasks = context;
    for (uint64_t number; !tasks->failed && (number = tasks->next++) < tasks->count;) {
        weir_status_t status = tasks->task(tasks->context, worker, number);
        if (status != WEIR_OK && !atomic_exchange(&tasks->failed, true))
            failure_keep(&tasks->failure, status);
    }
}

weir_status_t crew_share(size_t size, uint64_t count,
                         weir_status_t (*task)(void *context, size_t worker, uint64_t number),
                         void *context)
{
    if (size < 2) {
        for (uint64_t number = 0; number < count; number++)
            TRY(task(context, 0, number));
        return WEIR_OK;
    }
    tasks_t tasks = {.task = task, .context = context, .count = count};
    crew_t crew;
    crew_start(&crew, size, take_tasks, &tasks);
    take_tasks(&tasks, 0);
    crew_finish(&crew);
    return failure_raise(&tasks.failure);
}
