/* weir_transform_blocks(): chooses the blocks, and leaves the rest to the engine. */
#include <stdlib.h>
#include <string.h>

#include <weir/transform.h>

#include "array/reader.h"

typedef struct job {
    weir_transform_t transform;
    ARRAY_OF(weir_piece_t) pieces;
    ARRAY_OF(size_t) positions; /* of their blocks */
    bool is_satisfied;
} job_t;

static weir_status_t check(const weir_reader_t *reader, const weir_transform_t *transform)
{
    if (!transform->name || !transform->take)
        return fail(WEIR_INVALID, "a transform needs an operator's name, and a function `take`");
    if (strncmp(transform->name, "weir.", strlen("weir.")) == 0)
        return fail(WEIR_INVALID, "'%.100s' names one of Weir's own operators", transform->name);
    if ((!transform->blocks && transform->block_count > 0) ||
        (!transform->arguments.data && transform->arguments.size > 0))
        return fail(WEIR_INVALID, "the transform's blocks or arguments are NULL");
    if (!reader->engine->transform)
        return fail(WEIR_UNSUPPORTED, "only the servers of a pool run operators");
    return WEIR_OK;
}

static weir_status_t choose_blocks(job_t *job, const weir_variable_t *variable)
{
    const size_t *chosen = job->transform.blocks;
    for (size_t i = 0; i < (chosen ? job->transform.block_count : variable->block_count); i++) {
        size_t position = chosen ? chosen[i] : i;
        const weir_block_t *block;
        TRY(reader_find_block(variable, position, &block));
        weir_piece_t piece = {block, block->start, block->count};
        if (block->bytes > 0 &&
            (!ARRAY_PUSH(job->pieces, piece) || !ARRAY_PUSH(job->positions, position)))
            return fail_memory();
    }
    return WEIR_OK;
}

static weir_status_t take_result(void *context, size_t piece, weir_bytes_t result)
{
    job_t *job = context;
    weir_status_t status =
        job->transform.take(job->transform.context, job->positions.items[piece], result);
    job->is_satisfied = status == WEIR_END;
    return status;
}

static weir_status_t run(job_t *job, weir_reader_t *reader, const char *name)
{
    const weir_variable_t *variable;
    TRY(reader_find_to_read(reader, name, &variable));
    TRY(check(reader, &job->transform));
    if (variable->type == WEIR_STRING)
        return fail(WEIR_INVALID, "variable '%s' is a string, and is read whole", name);
    TRY(choose_blocks(job, variable));
    weir_inquiry_t inquiry = {.variable = variable,
                              .request = job->transform.arguments,
                              .piece_count = job->pieces.count,
                              .pieces = job->pieces.items,
                              .answer = take_result,
                              .context = job};
    weir_status_t status = reader->engine->transform(reader->self, job->transform.name, &inquiry);
    return job->is_satisfied ? WEIR_OK : variable_named(variable, status);
}

weir_status_t weir_transform_blocks(weir_reader_t *reader, const char *variable,
                                    const weir_transform_t *transform)
{
    job_t job = {0};
    TRY(sized_adopt(&job.transform, sizeof job.transform, transform, "WEIR_TRANSFORM()"));
    weir_status_t status = run(&job, reader, variable);
    free(job.pieces.items);
    free(job.positions.items);
    return reader_named(reader, status);
}
