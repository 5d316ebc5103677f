/* Reads and writes single attributes. */
#ifndef WEIR_HDF5_ATTRIBUTES_H
#define WEIR_HDF5_ATTRIBUTES_H

#include "types.h"

typedef struct loaded {
    weir_attribute_t attribute; /* its type is 0 if it is absent, or has a `problem` */
    const char *problem;
    int ndim;
    size_t width; /* of strings of fixed length */
} loaded_t;

/* Declares one that is freed at the end of its scope. */
#define LOADED __attribute__((cleanup(loaded_free))) loaded_t
void loaded_free(loaded_t *loaded);

/* Strings of one character are loaded as characters if `has_characters`. */
weir_status_t attribute_load(hid_t owner, const char *name, bool has_characters, loaded_t *loaded);

/* Loads one string, or gives NULL. */
const char *attribute_text(hid_t owner, const char *name, loaded_t *loaded);

/* Whether there is such a single value, of exactly this type. */
bool attribute_number(hid_t owner, const char *name, weir_type_t type, void *value);

typedef enum difference { ABSENT, SAME, OTHER_VALUE, OTHER_FORM } difference_t;
difference_t attribute_compare(hid_t owner, const weir_attribute_t *attribute);

/* These replace an attribute of the same name. */
weir_status_t attribute_put(hid_t owner, const weir_attribute_t *attribute);
weir_status_t attribute_put_text(hid_t owner, const char *name, const char *text);
weir_status_t attribute_put_number(hid_t owner, const char *name, weir_type_t type,
                                   const void *value);

/* Whether the name means something to this engine, to HDF5's dimension scales or to libnetcdf. */
bool attribute_is_reserved(const char *name);

#endif
