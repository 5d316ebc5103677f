/* An engine whose only deed is to report the settings that it is opened with. */
#include <weir/engine.h>

typedef struct settings {
    const char *note;
    uint64_t depth;
    bool peek;
} settings_t;

static const weir_host_t *host;

static const weir_option_t options[] = {
    {"note", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, offsetof(settings_t, note), "none", NULL, ""},
    {"depth", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, offsetof(settings_t, depth), "2", NULL, ""},
    {"peek", WEIR_OPTION_SWITCH, WEIR_FOR_READER, offsetof(settings_t, peek), "off", NULL, ""},
    {0},
};

static weir_status_t open_reader(const weir_opening_t *opening, void **self)
{
    (void)self;
    const settings_t *settings = opening->settings;
    return host->fail(WEIR_CANCELLED, "<%s> <%s> %d %d", opening->path, settings->note,
                      (int)settings->depth, settings->peek);
}

static weir_status_t open_writer(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    (void)resumption;
    return open_reader(opening, self);
}

const weir_engine_t *weir_engine_plugin(const weir_host_t *given)
{
    static const weir_engine_writer_t writer = {.open = open_writer};
    static const weir_engine_reader_t reader = {.open = open_reader};
    static const weir_engine_t engine = {
        .size = sizeof engine,
        .name = "probe",
        .options = options,
        .settings_size = sizeof(settings_t),
        .writer = &writer,
        .reader = &reader,
    };
    host = given;
    return &engine;
}
