/* What libweir-adios1, which knows no MPI, offers the small library that is built for each one. */
#ifndef WEIR_ADIOS1_CORE_H
#define WEIR_ADIOS1_CORE_H

#include <weir/base.h>

#include "adios_read_v1.h"
#include "adios_read_v2.h"

/* A communicator. All zeros is this process alone. */
typedef struct ranks {
    weir_group_t group;
    /* Whether two handles have the same ranks in the same order. Local. */
    bool (*congruent)(uint64_t a, uint64_t b);
} ranks_t;

/* A NULL `xml` reads none. `forms_1_2` is for programs that count on that version's ways. */
WEIR_API int weir_adios1_init(const char *xml, ranks_t ranks, bool forms_1_2);
WEIR_API int weir_adios1_open(int64_t *file, const char *group, const char *name, const char *mode,
                              ranks_t ranks);

WEIR_API int weir_adios1_read_init(int method, const char *parameters);
WEIR_API ADIOS_FILE *weir_adios1_read_open(const char *name, int method, ranks_t ranks,
                                           float timeout, bool is_fortran);
WEIR_API ADIOS_FILE *weir_adios1_read_open_file(const char *name, int method, ranks_t ranks,
                                                bool is_fortran);
WEIR_API ADIOS_FILE_V1 *weir_adios1_fopen(const char *name, ranks_t ranks, bool is_fortran);

/* Closes what the program has left open, while MPI still works. */
WEIR_API void weir_adios1_shut_down(void);

#endif
