/* Attributes and dimension names. They travel as a list of statements, which is both how a rank
 * tells rank 0 what it set and how a record holds them all. */
#ifndef WEIR_ARRAY_NOTES_H
#define WEIR_ARRAY_NOTES_H

#include "array/layout.h"

/* What has been said of one variable, or of the data as a whole. */
typedef struct note {
    char *name; /* NULL for the whole */
    ARRAY_OF(weir_attribute_t *) attributes;
    names_t by_name;              /* the same attributes */
    weir_attribute_t *dimensions; /* a list of strings, or NULL */
} note_t;

/* All zeros is an empty one. */
typedef struct notes {
    note_t global;
    ARRAY_OF(note_t *) variables;
    names_t by_name;
    weir_attribute_t *route; /* a list of bytes that route.h describes, or NULL */
    uint64_t version;        /* rises with each real change */
} notes_t;

/* Check a caller's arguments and append a statement. `variable` is NULL for the whole. */
weir_status_t notes_state_attribute(weir_buffer_t *out, const char *variable,
                                    const weir_attribute_t *attribute);
weir_status_t notes_state_dimensions(weir_buffer_t *out, const char *variable, int ndim,
                                     const char *const *names);

/* A route belongs to one destination, so notes_encode() leaves it out. */
void notes_state_route(weir_buffer_t *out, weir_bytes_t route);

weir_status_t notes_apply(notes_t *notes, weir_bytes_t statements);
/* As notes_apply(), but what has been said already stands. */
weir_status_t notes_adopt(notes_t *notes, weir_bytes_t statements);

/* The global statements, and those of the layout's variables. */
void notes_encode(const notes_t *notes, const layout_t *layout, weir_buffer_t *out);

/* NULL if nothing has been said of `variable`. */
const note_t *notes_find(const notes_t *notes, const char *variable);

void notes_free(notes_t *notes);

/* The fill values that `note`, which may be NULL, declares and that `type` can hold. */
fills_t note_fills(const note_t *note, weir_type_t type);

#endif
