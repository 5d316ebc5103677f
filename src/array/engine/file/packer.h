/* Turns a block into chunks that are tiled or compressed, on several threads. */
#ifndef WEIR_FILE_PACKER_H
#define WEIR_FILE_PACKER_H

#include "array/engine/file/file.h"
#include "array/engine/file/step.h"

typedef struct packer packer_t;

/* Fails with WEIR_INVALID for a bad `codec`, `tile` or `threads`, or with WEIR_UNSUPPORTED. */
weir_status_t packer_open(const file_settings_t *settings, packer_t **packer);

/* Chooses a block's form. A plain one needs nothing more of the packer. Without a tally, which
 * knows the fill values and counts what a reader will get, the form is exact. */
weir_status_t packer_plan(packer_t *packer, const weir_variable_t *variable,
                          const weir_block_t *block, bool has_tally, form_t *form);

/* Whether a plain block of this size may have a second thread. */
bool packer_may_share(const packer_t *packer, uint64_t bytes);

typedef struct packing {
    const share_t *share;
    block_row_t *row; /* with the form last planned; `stored` is filled in */
    const void *data;
    tally_t *tally; /* or NULL; it counts the values that a reader will get */
    /* Is given the chunks and then their rows, in order, on the caller's thread. */
    weir_status_t (*sink)(void *context, const void *data, size_t size);
    void *context;
} packing_t;

weir_status_t packer_run(packer_t *packer, const packing_t *packing);

/* NULL is allowed. */
void packer_close(packer_t *packer);

#endif
