/* What `weir check FILE.xml` needs of the layer, without its other names. */
#ifndef WEIR_ADIOS1_CONFIG_CHECK_H
#define WEIR_ADIOS1_CONFIG_CHECK_H

#include <weir/base.h>

typedef struct adios1_findings {
    size_t groups, variables, errors, warnings;
} adios1_findings_t;

/* `tell` is given each error and warning, as "PATH:LINE: text". */
WEIR_API adios1_findings_t weir_adios1_check(const char *path,
                                             void (*tell)(const char *message, bool is_error,
                                                          void *context));

#endif
