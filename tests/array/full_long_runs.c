/* Memory stays flat however many steps go by. */
#include <unistd.h>

#include "scenario.h"

enum { STEPS = 1000000, RENAMED_STEPS = 200000, VALUES = 32 };

/* A writer's bookkeeping grows with its queue, whenever the reader first falls a whole budget
 * behind. Only under a small budget is that too little to be taken for a leak. */
static const medium_t small_shm = {"shm, small budget", "stream:live?transport=shm&budget=256KiB",
                                   "stream:live", true};
static const medium_t small_tcp = {"tcp, small budget", "stream:live?transport=tcp&budget=256KiB",
                                   "stream:live", true};

/* A leak of 4 bytes in each of a million steps would show. */
static void watch_memory(int step, int steps)
{
    static uint64_t settled;
    if (step % (steps / 20) == 0)
        tell_parent("step %d", step); /* or a busy machine would make the run look hung */
    if (step == steps / 4)
        settled = process_memory(getpid(), "RssAnon");
    if (step < steps - 1 || !memory_is_measurable())
        return;
    REQUIRE_AT_MOST(process_memory(getpid(), "VmHWM"), (4 + 16) << 20);
    if (self.medium != &shm_stream)
        REQUIRE_AT_MOST(process_memory(getpid(), "RssAnon"), settled + (2 << 20));
}

static const char *name_in(int step, int steps)
{
    static char name[32] = "a";
    if (steps == RENAMED_STEPS)
        snprintf(name, sizeof name, "variable of step %d", step);
    return name;
}

static void write_run(weir_writer_t *writer, int steps)
{
    for (int step = 0; step < steps; step++) {
        int32_t values[VALUES] = {step};
        REQUIRE_OK(weir_write(writer, name_in(step, steps), WEIR_I32, SPAN(0, VALUES), values));
        REQUIRE_OK(weir_set_time(writer, step));
        REQUIRE_OK(weir_commit(writer));
        watch_memory(step, steps);
    }
}

static void read_run(weir_reader_t *reader, int steps)
{
    for (int step = 0; step < steps; step++) {
        int32_t values[VALUES] = {step};
        enter_step(reader, step);
        REQUIRE_VALUES(reader, name_in(step, steps), WEIR_I32, NULL, values, sizeof values);
        watch_memory(step, steps);
    }
}

static void write_alike(weir_writer_t *writer)
{
    write_run(writer, STEPS);
}

static void read_alike(weir_reader_t *reader)
{
    read_run(reader, STEPS);
}

static void write_renamed(weir_writer_t *writer)
{
    write_run(writer, RENAMED_STEPS);
}

static void read_renamed(weir_reader_t *reader)
{
    read_run(reader, RENAMED_STEPS);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"a million steps", 1, write_alike, 1, read_alike},
        {"a new name in every step", 1, write_renamed, 1, read_renamed},
    };
    return play_all(scenarios, COUNT_OF(scenarios),
                    (const medium_t *[]){&plain_file, &shm_stream, &small_shm, &small_tcp, NULL});
}
