#include "plugin.h"

#include <stdio.h>

#define SETTING(field) offsetof(settings_t, field)

static const weir_option_t options[] = {
    {"format", WEIR_OPTION_CHOICE, WEIR_FOR_BOTH, SETTING(format), "bp5", "bp3|bp4|bp5",
     "what to write: bp4 or bp5. Readers go by the content"},
    {"mode", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(mode), "create", "create",
     "a BP4 or BP5 folder is always written anew"},
    {"sync", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(sync), "none", "none|commit",
     "when to flush to the device"},
    {"stats", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(statistics), "on", "on|minmax|off",
     "store each block's minimum and maximum"},
    {"timeout", WEIR_OPTION_SECONDS, WEIR_FOR_READER, SETTING(timeout), "0s", NULL,
     "how long to wait for each new step of an ADIOS2 program that has not closed the file"},
    {"unsupported", WEIR_OPTION_CHOICE, WEIR_FOR_READER, SETTING(skip_unsupported), "refuse",
     "refuse|skip", "what to do with a variable or attribute that Weir cannot hold"},
    {0},
};

static const weir_engine_t engine = {
    .size = sizeof(weir_engine_t),
    .name = "adios2",
    .stores = true,
    .options = options,
    .settings_size = sizeof(settings_t),
    .writer = &kit_writer,
    .reader = &folder_reader,
};

const weir_engine_t *weir_engine_plugin(const weir_host_t *given)
{
    return kit_start(given, &engine);
}

void library_enter(void)
{
    host->lock();
}

weir_status_t library_leave(weir_status_t status)
{
    host->unlock();
    return status;
}

long_name_t long_name(const char *first, const char *between, const char *last)
{
    long_name_t name;
    snprintf(name.s, sizeof name.s, "%s%s%s", first, between, last);
    return name;
}

static const adios2_type types[] = {
    [WEIR_I8] = adios2_type_int8_t,         [WEIR_I16] = adios2_type_int16_t,
    [WEIR_I32] = adios2_type_int32_t,       [WEIR_I64] = adios2_type_int64_t,
    [WEIR_U8] = adios2_type_uint8_t,        [WEIR_U16] = adios2_type_uint16_t,
    [WEIR_U32] = adios2_type_uint32_t,      [WEIR_U64] = adios2_type_uint64_t,
    [WEIR_F32] = adios2_type_float,         [WEIR_F64] = adios2_type_double,
    [WEIR_C64] = adios2_type_float_complex, [WEIR_C128] = adios2_type_double_complex,
    [WEIR_STRING] = adios2_type_string,     [WEIR_CHAR] = adios2_type_int8_t,
};

weir_type_t type_from_adios(adios2_type type)
{
    for (weir_type_t known = WEIR_I8; known <= WEIR_STRING; known++)
        if (types[known] == type)
            return known;
    return 0;
}

adios2_type type_to_adios(weir_type_t type)
{
    return types[type];
}

/* The C interface prints its reason, and hands back none. */
weir_status_t check_read(bool failed, const char *name)
{
    if (!failed)
        return WEIR_OK;
    return fail(WEIR_CORRUPT,
                "ADIOS2 cannot read '%.300s', and says why on standard error; the file is damaged "
                "or cut short, or uses an operator that this ADIOS2 lacks",
                name);
}

weir_status_t check_write(bool failed, const char *name)
{
    if (!failed)
        return WEIR_OK;
    return fail(WEIR_IO, "ADIOS2 cannot write '%.300s', and says why on standard error", name);
}

/* Where a file is cut short, the usual transport waits for the rest, and in BP4 without end. */
static bool read_through_stdio(adios2_io *io)
{
    size_t transport;
    return !adios2_add_transport(&transport, io, "File") &&
           !adios2_set_transport_parameter(io, transport, "Library", "stdio");
}

/* ADIOS2 opens files in the folder as it goes. By its descriptor, they are those of one folder,
 * whatever takes its name. */
bool session_open(session_t *session, int folder, int version, adios2_mode mode,
                  const char *parameters)
{
    *session = (session_t){.adios = adios2_init_serial()};
    return session->adios && (session->io = adios2_declare_io(session->adios, "weir")) &&
           !adios2_set_engine(session->io, version == 4 ? "BP4" : "BP5") &&
           !adios2_set_parameters(session->io, parameters) &&
           (mode != adios2_mode_read || read_through_stdio(session->io)) &&
           (session->engine = adios2_open(session->io, descriptor_path(folder).s, mode));
}

bool session_end(session_t *session)
{
    bool closed = !session->engine || !adios2_close(session->engine);
    if (session->adios)
        adios2_finalize(session->adios);
    *session = (session_t){0};
    return closed;
}
