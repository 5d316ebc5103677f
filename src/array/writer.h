/* A writer: writer.c opens and closes it, write.c builds its steps and commit.c ends them. */
#ifndef WEIR_ARRAY_WRITER_H
#define WEIR_ARRAY_WRITER_H

#include "array/outlets.h"

struct weir_writer {
    opened_t opened;
    char *name;
    outlets_t outlets;
    meter_t meter;
    uint64_t committed;
    uint64_t attempt;      /* counts commits, failed ones too, from 1 */
    bool may_be_ruled;     /* a workflow's runner may answer a commit by changing weir.ini */
    bool is_communicating; /* from weir_end_computation() to the next beginning */

    notes_t notes;            /* what this rank set; on rank 0, what all did */
    weir_buffer_t statements; /* set since rank 0 last heard */
    gathered_t gathered;
    constants_t constants;

    /* The step being built. */
    bool has_blocks;
    bool has_time;
    double time;
    scratch_t reserved;   /* for weir_reserve(), where no engine lends memory */
    weir_buffer_t packed; /* for weir_write_from() */
    weir_loan_t *loans;   /* from weir_reserve_lasting() */
    failure_t spoiled;
};

/* Whether the `every` option gives the current step to this destination. */
static inline bool outlet_is_due(const weir_writer_t *writer, const outlet_t *outlet)
{
    return outlet->location->every == 1 || writer->committed % outlet->location->every == 0;
}

/* Before a commit. An engine bounds its readers' wait from the last hint that it had, and one that
 * a switch has opened has had none. */
void writer_remind(const weir_writer_t *writer, outlet_t *outlet);

/* Discards the step at the destinations from `first` on. */
void writer_discard_step(weir_writer_t *writer, size_t first);

#endif
