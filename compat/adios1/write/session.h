/* What lasts from adios_init() to adios_finalize(). ADIOS's calls have no handle for it. */
#ifndef WEIR_ADIOS1_WRITE_SESSION_H
#define WEIR_ADIOS1_WRITE_SESSION_H

#include "config/group.h"

typedef struct session {
    bool started, forms_1_2;
    list_t groups;
    list_t files; /* between an open and its close */
} session_t;

extern session_t session;

/* Checks a handle that the program was given. */
int session_group(int64_t handle, group_t **group);

/* adios_declare_group(), for either language. */
int session_declare(int64_t *group, const char *name, const char *time_index,
                    enum ADIOS_STATISTICS_FLAG statistics, bool is_fortran);

#endif
