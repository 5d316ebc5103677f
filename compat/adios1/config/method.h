/* ADIOS's methods, and the Weir engines that do their work. */
#ifndef WEIR_ADIOS1_CONFIG_METHOD_H
#define WEIR_ADIOS1_CONFIG_METHOD_H

#include "config/group.h"

/* What a method asks of Lustre if it has no stripe_count. */
typedef enum striping { FOLDERS_STRIPES, ONE_STRIPE, STRIPE_A_RANK } striping_t;

typedef struct method_kind {
    const char *name;
    const char *engine;  /* NULL: refused */
    const char *options; /* that the engine always gets; for a refused one, what to use instead */
    bool has_subfiles;
    striping_t striping;
} method_kind_t;

/* Ends with a NULL name. */
extern const method_kind_t method_kinds[];

typedef struct method {
    const method_kind_t *kind;
    char *base_path;
    char *pool;        /* or NULL */
    list_t parameters; /* "key=value", with Weir's name for the key */
    char *stripes;     /* options that hold only on Lustre, joined by &; or NULL */
    striping_t striping;
} method_t;

int method_parse(const char *name, const char *parameters, const char *base_path,
                 method_t **method);
/* Adds the method to a group. */
int method_select(group_t *group, const char *name, const char *parameters, const char *base_path);
void method_free(void *method);

/* Where the method keeps the file `name`, without options. The caller frees it. */
char *method_place(const method_t *method, const char *name);

/* Sorts the parameters into *options, joined by &, which `location` has, and *unknown, which
 * neither it nor ADIOS has. Both are added to. */
void method_options(const method_t *method, const weir_location_t *location, char **options,
                    char **unknown);

/* As a path or a value in a location. The caller frees it. */
char *location_escape(const char *text);

#endif
