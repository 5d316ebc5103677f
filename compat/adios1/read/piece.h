/* One step of one scheduled read, as a Weir selection. */
#ifndef WEIR_ADIOS1_READ_PIECE_H
#define WEIR_ADIOS1_READ_PIECE_H

#include "read/file.h"

typedef struct piece {
    const weir_variable_t *variable;
    weir_selection_t selection;
    weir_box_t box;
    uint64_t *points;
    bool has_overlap; /* blocks do, within the box */
    bool is_run;      /* some bytes of a block, which no box describes */
    uint64_t first;   /* its first byte */
} piece_t;

/* Fills in all but selection.out. The reader must be in the variable's step. */
int piece_plan(piece_t *piece, const file_t *file, const weir_variable_t *variable,
               const ADIOS_SELECTION *selection);
/* Reads pieces of the current step together. */
int pieces_read(const file_t *file, piece_t *pieces, size_t count);

#endif
