/* An open HDF5 file, seen as Weir's variables in steps. What a group holds is named GROUP/NAME. */
#ifndef WEIR_HDF5_SOURCE_H
#define WEIR_HDF5_SOURCE_H

#include "attributes.h"

/* Tells one object from another, whatever their paths. All zeros is none. */
typedef struct identity {
    unsigned long file[2], object[2];
} identity_t;

/* A dataset, a member of a compound one, or a group. */
typedef struct source_entry {
    char *name; /* of a group, "" or "GROUP/" */
    char *path; /* from the source's `top` */
    char *member;
    identity_t identity;
    form_t form;
    int ndim; /* as stored, as is the shape */
    uint64_t shape[WEIR_MAX_DIMS + 1];
    uint64_t blocks; /* of a local array, whose path is that of a group */
    bool extendible, stepped, constant;
    bool is_scale, hidden;
    identity_t scales[WEIR_MAX_DIMS + 1];
    size_t width; /* An array of strings is given as characters, with this last dimension. */
} entry_t;

enum { OPEN_DATASETS = 8 };

struct source {
    const char *path;
    const settings_t *settings;
    bool quiet;      /* another rank, or an earlier step, has given the warnings */
    hid_t file, top; /* `top` is the root, or the group of the step */
    bool is_own, is_grouped;
    uint64_t step, steps;

    LIST_OF(entry_t) groups, variables;
    void *by_name, *scales_by_identity;
    const entry_t *axis; /* in another program's file, the first that has steps */
    const entry_t *time;

    /* The datasets that were read last stay open, for the chunks that they hold decoded. */
    struct opened {
        const entry_t *entry;
        uint64_t block;
        hid_t id;
    } opened[OPEN_DATASETS];
    size_t openings;
};

/* Fails with WEIR_UNSUPPORTED, or only warns if the user asked to skip such things. */
weir_status_t source_unsupported(const source_t *source, const char *what, const char *name,
                                 const char *reason);

/* Lists all that is below `top`. */
weir_status_t inventory_take(source_t *source);
void inventory_free(source_t *source);

/* The dataset that is the scale of a stored dimension, or NULL. */
const entry_t *inventory_scale(const source_t *source, const entry_t *entry, int d);

/* Why a dataset's values cannot be read here, or NULL. The text may be put in `room`. */
const char *storage_problem(hid_t dataset, char *room, size_t size);

/* Fails with WEIR_DENIED if anything in the file leads to another. It opens no other. */
weir_status_t storage_check_inside(const source_t *source);

/* Lends a dataset until the next call. */
weir_status_t values_open(source_t *source, const entry_t *entry, uint64_t block, hid_t *dataset);
void values_forget(source_t *source);

/* The stored type of an entry's values, for the caller to close. */
hid_t values_type(const entry_t *entry, hid_t dataset);

/* The length of the longest string in the source's current step. */
weir_status_t values_longest(source_t *source, const entry_t *entry, size_t *longest);

#endif
