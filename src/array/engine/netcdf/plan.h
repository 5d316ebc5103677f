/* What one step adds to the file. Nothing here calls libnetcdf. */
#ifndef WEIR_NETCDF_PLAN_H
#define WEIR_NETCDF_PLAN_H

#include "schema.h"

typedef struct item {
    field_t *field;
    const weir_variable_t *variable; /* NULL if the step does not have it */
    const void *own;                 /* the value of a field that is the engine's own */
    bool is_written;                 /* false if the file's own filling will do */
} item_t;

typedef struct plan {
    /* The caller sets these, and zeros the rest. */
    schema_t *schema;
    const weir_step_t *step;
    funnel_t *funnel;
    uint64_t record; /* the position on the step axis */
    uint64_t number; /* differs for every plan, and is above 0 */
    uint64_t notes;  /* the edition of the attributes, which is above 0 */

    schema_size_t before;
    item_t *items; /* for the caller to free, even after a failure */
    size_t count;
    bool lengthens_axis;
    uint64_t stored_bytes; /* the most that the values add to the file */
} plan_t;

/* Adds what is new to the schema, from which the caller cuts it if the step fails. */
weir_status_t plan_make(plan_t *plan);

#endif
