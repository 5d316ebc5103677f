/* Element types, between Weir and HDF5. The caller closes each identifier that it is given. */
#ifndef WEIR_HDF5_TYPES_H
#define WEIR_HDF5_TYPES_H

#include "plugin.h"

/* The type in memory, which is also the one written. A string is a pointer. */
hid_t type_to_hdf5(weir_type_t type);

/* How the values of a stored type are read. */
typedef struct form {
    weir_type_t type;    /* 0 if Weir has none for it */
    const char *problem; /* and then why, such as "is a reference" */
    size_t width;        /* of a string of fixed length; otherwise 0 */
} form_t;

form_t form_of(hid_t stored);
hid_t form_in_memory(form_t form, hid_t stored);

/* Strings as they were read in such a form. */
typedef struct texts {
    size_t count, width;
    void *data;
} texts_t;

weir_status_t texts_make(texts_t *texts, form_t form, size_t count);
/* Not ended by a zero byte. */
const char *texts_at(const texts_t *texts, size_t index, size_t *length);
void texts_free(texts_t *texts);

#endif
