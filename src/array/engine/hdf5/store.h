/* Rank 0's state. store.c runs a commit, and a layout says where the step's variables go. */
#ifndef WEIR_HDF5_STORE_H
#define WEIR_HDF5_STORE_H

#include "array/engine/kit/draft.h"
#include "field.h"

typedef struct layout {
    const char *name;
    /* Refuses what it cannot hold, touching nothing, and adds what the step may take to *bytes. */
    weir_status_t (*admit)(const store_t *store, const weir_step_t *step, uint64_t *bytes);
    weir_status_t (*write)(store_t *store, const delivery_t *delivery);
    weir_status_t (*finish)(store_t *store); /* optional */
} layout_t;

extern const layout_t stacked_layout, grouped_layout;

struct store {
    draft_t draft;
    hid_t file;
    const layout_t *layout;
    bool deflate;
    uint64_t steps;
    fields_t lasting, passing; /* the fields of the whole file, and of its last step alone */
    field_t time;              /* stacked: the steps' times, once there is one */
    char *axis;                /* stacked: the name of the steps' dimension */
    uint64_t global_notes, global_remade;
    struct xdmf *xdmf;
    bool warned_of_change;
    bool broken;
};

/* The field that holds a variable of the last step, or NULL. */
field_t *store_field(const store_t *store, const char *name);

/* Bring attributes up to date. A gap in a field is declared, unless the variable does that. */
weir_status_t notes_put(store_t *store, field_t *field, const weir_variable_t *variable,
                        uint64_t edition);
weir_status_t notes_put_global(store_t *store, hid_t group, const weir_step_t *step);

/* Gives every dimension of a stacked file a scale. */
weir_status_t scales_attach(store_t *store);

#endif
