#include "array/engine/pool/stage.h"

#include <stdio.h>
#include <stdlib.h>

#include "array/record.h"

#define SETTING(field) offsetof(stage_settings_t, field)

#define QUOTED(text) #text
#define AS_TIME(seconds) QUOTED(seconds) "s"

static const weir_option_t options[] = {
    {"mode", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(mode), NULL, NULL,
     "create (the default) replaces the old steps at the first commit; append adds to them"},
    {"rewind", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(rewind), NULL, NULL,
     "keep this many of the old steps, then append"},
    {"keep", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(keep), NULL, NULL,
     "keep only the last so many steps; by default all"},
    {"hold", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(hold), "servers", "servers|producer",
     "producer: blocks stay in the writer's memory until it closes"},
    {"budget", WEIR_OPTION_SIZE, WEIR_FOR_WRITER, SETTING(memory), NULL, NULL,
     "with hold=producer, the most bytes that a rank holds; by default half the node's"},
    {"listen", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(listen), NULL, NULL,
     "with hold=producer, the interface or address to accept readers on"},
    {"defer", WEIR_OPTION_SECONDS, WEIR_FOR_WRITER, SETTING(defer), AS_TIME(DEFAULT_DEFER), NULL,
     "with hold=producer, how long readers on other nodes may wait for the next computation"},
    {"stats", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, SETTING(statistics), "on", NULL,
     "store each block's minimum, maximum, mean and deviation"},
    {"directory", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, SETTING(directory), NULL, NULL,
     "a state folder or etcd://HOST:PORT; by default $WEIR_DIRECTORY, or ./.weir"},
    {"transport", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, SETTING(transport), NULL, NULL,
     "shm, tcp, ucx or ofi; by default the fastest"},
    {"timeout", WEIR_OPTION_SECONDS, WEIR_FOR_BOTH, SETTING(timeout), "60s", NULL,
     "how long to bear a silent pool"},
    {0},
};

const weir_engine_t pool_engine = {
    .size = sizeof(weir_engine_t),
    .name = "pool",
    .stores = true,
    .options = options,
    .settings_size = sizeof(stage_settings_t),
    .writer = &pool_writer,
    .reader = &pool_reader,
};

weir_status_t stage_open(stage_t *stage, const weir_opening_t *opening, bool produces)
{
    const stage_settings_t *settings = opening->settings;
    const char *slash = strrchr(opening->path, '/');
    if (*opening->path != '/' || slash == opening->path)
        return fail(WEIR_INVALID, "expected a pool and a name in it, as in pool:/job/pool/fields");
    if (strlen(stage->name = slash + 1) > LONGEST_STAGE_NAME)
        return fail(WEIR_INVALID, "a name in a pool has at most %d bytes", LONGEST_STAGE_NAME);
    weir_pool_options_t chosen = WEIR_POOL_OPTIONS_INIT;
    chosen.directory = settings->directory;
    chosen.transport = settings->transport;
    chosen.timeout = settings->timeout;
    chosen.bucket = "weir.arrays";
    chosen.reference = produces;
    chosen.listen = settings->listen;
    chosen.memory = produces && settings->memory != WEIR_UNSET ? settings->memory : 0;
    char *path = strndup(opening->path, (size_t)(slash - opening->path));
    weir_status_t status = path ? weir_pool_open(&stage->pool, path, &chosen) : fail_memory();
    free(path);
    return status;
}

void tidings_free(tidings_t *tidings)
{
    weir_value_release(tidings->reply);
    *tidings = (tidings_t){0};
}

weir_status_t stage_ask(const stage_t *stage, const char *verb, weir_bytes_t arguments, double wait,
                        tidings_t *tidings)
{
    char name[32];
    snprintf(name, sizeof name, "weir.series.%s", verb);
    if (tidings)
        tidings_free(tidings);
    TRY(weir_operate(stage->pool, name, weir_key(stage->name, NULL), arguments.data, arguments.size,
                     wait, tidings ? &tidings->reply : NULL));
    if (!tidings)
        return WEIR_OK;
    weir_cursor_t in =
        weir_cursor(weir_value_data(tidings->reply), weir_value_size(tidings->reply));
    tidings->run = weir_cursor_u64(&in);
    tidings->first = weir_cursor_u64(&in);
    tidings->end = weir_cursor_u64(&in);
    if (!(tidings->has_record = in.left > 0))
        return WEIR_OK;
    unsigned version = weir_cursor_u8(&in);
    if (version != STAGE_VERSION)
        return fail(WEIR_UNSUPPORTED, "its steps have format %u, which needs a later Weir",
                    version);
    return record_decode((weir_bytes_t){in.next, in.left}, &tidings->record);
}

weir_status_t stage_read(const stage_t *stage, uint64_t run, uint64_t number, bool follows,
                         double wait, tidings_t *tidings)
{
    const uint64_t arguments[] = {run, number, follows};
    return stage_ask(stage, "read", (weir_bytes_t){arguments, sizeof arguments}, wait, tidings);
}
