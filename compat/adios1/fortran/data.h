/* The procedures whose data may be of any type. `room` is its length if it is text. A program
 * without the module passes that only then, so it is looked at only for what ADIOS knows to be a
 * string. */
#ifndef WEIR_ADIOS1_FORTRAN_DATA_H
#define WEIR_ADIOS1_FORTRAN_DATA_H

#include "core.h"
#include "fortran/text.h"

WEIR_API void adios_write_(const int64_t *file, const char *name, const void *data, int *error,
                           size_t length, size_t room);
WEIR_API void adios_write_byid_(const int64_t *file, const int64_t *variable, const void *data,
                                int *error, size_t room);
WEIR_API void adios_define_attribute_byvalue_(const int64_t *group, const char *name,
                                              const char *path, const int *type, const int *count,
                                              const void *values, int *error, size_t length,
                                              size_t path_length, size_t room);
WEIR_API void adios_schedule_read_(ADIOS_FILE **file, ADIOS_SELECTION **selection, const char *name,
                                   const int *first_step, const int *steps, void *data, int *error,
                                   size_t length, size_t room);

/* These give the outcome. `room` is SIZE_MAX if it is not known to be text. */
int fortran_get_scalar(ADIOS_FILE *file, const char *name, void *data, size_t room);
WEIR_API int weir_adios1_get_attribute(ADIOS_FILE *file, const char *name, void *data, size_t room);

WEIR_API int weir_adios1_measure_attribute(ADIOS_FILE *file, const char *name, int *type,
                                           int *bytes);

typedef struct figures {
    void *value, *min, *max;
    double *mean, *deviation;
    void *mins, *maxs; /* of each step */
    double *means, *deviations;
} figures_t;

WEIR_API int weir_adios1_get_statistics(ADIOS_FILE *file, const char *name, figures_t figures);

#endif
