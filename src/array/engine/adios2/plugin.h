/* The engine for BP4 and BP5, on the ADIOS2 library. docs/arrays/bp.md describes it. */
#ifndef WEIR_ADIOS2_PLUGIN_H
#define WEIR_ADIOS2_PLUGIN_H

#include <adios2_c.h>

#include "array/engine/kit/format.h"

/* Weir's own names, which say what ADIOS2 cannot. Those that end with a slash are followed by the
 * name of what is meant. The time and the filler are variables, and the rest are attributes. */
#define HINTS "__weir__/"
#define HINT_FORMAT HINTS "format"
#define HINT_TIME HINTS "time"
#define HINT_FILLER HINTS "filler"
#define HINT_AXIS HINTS "axis"
#define HINT_DIMENSIONS HINTS "dimensions/"
#define HINT_CONSTANT HINTS "constant/"
#define HINT_CHARACTERS HINTS "characters/"
enum { HINTS_VERSION = 1 };

enum { FORMAT_BP3, FORMAT_BP4, FORMAT_BP5 };
enum { STATISTICS_OFF = 2 };

typedef struct settings {
    int format, mode, sync, statistics, skip_unsupported;
    double timeout;
} settings_t;

extern const weir_engine_reader_t folder_reader;

static inline bool is_hint(const char *name)
{
    return strncmp(name, HINTS, strlen(HINTS)) == 0;
}

/* Room for two of Weir's names, and a hint's before them. */
typedef struct long_name {
    char s[2 * WEIR_MAX_NAME + 64];
} long_name_t;
long_name_t long_name(const char *first, const char *between, const char *last);

/* 0 if Weir has no such type. */
weir_type_t type_from_adios(adios2_type type);
adios2_type type_to_adios(weir_type_t type);

/* These turn ADIOS2's verdict on `name` into a status. */
weir_status_t check_read(bool failed, const char *name);
weir_status_t check_write(bool failed, const char *name);

/* An open BP4 or BP5 folder. All zeros is a closed one. */
typedef struct session {
    adios2_adios *adios;
    adios2_io *io;
    adios2_engine *engine;
} session_t;

/* `folder` must stay open for as long as the session. End the session even if this gives false. */
bool session_open(session_t *session, int folder, int version, adios2_mode mode,
                  const char *parameters);
/* False if the engine could not close. */
bool session_end(session_t *session);

#endif
