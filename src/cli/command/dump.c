#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/constant.h"
#include "cli/message.h"
#include "cli/slab.h"
#include "cli/source.h"
#include "cli/support.h"
#include "cli/value.h"

typedef struct dump {
    const char *name;
    bool raw, one_step;
    uint64_t step;
    int start_ndim, count_ndim; /* 0 if not given */
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
    source_t source;
    name_map_t constants;
    weir_buffer_t buffer;
    uint64_t column; /* of the next element in its row */
} dump_t;

/* ---- Printing ---- */

/* Writes out the buffer, which holds the next `bytes` of `box`, one row to a line. */
static weir_status_t print_elements(dump_t *dump, weir_type_t type, const weir_box_t *box,
                                    uint64_t bytes)
{
    const char *data = (const char *)dump->buffer.data;
    uint64_t width = box->ndim ? box->count[box->ndim - 1] : 1;
    progress_bytes(bytes);
    if (dump->raw) {
        fwrite(data, 1, bytes, stdout);
        return flush_output();
    }
    for (size_t i = 0, count = bytes / weir_type_size(type), taken; i < count; i += taken) {
        taken = type == WEIR_CHAR ? MIN(width - dump->column, count - i) : 1;
        if (type == WEIR_CHAR)
            put_characters(stdout, data + i, strnlen(data + i, taken));
        else
            printf("%s%s", dump->column ? " " : "", element_text(type, data, i).s);
        dump->column = (dump->column + taken) % width;
        if (dump->column == 0)
            putchar('\n');
        if (ferror(stdout))
            break;
    }
    return flush_output();
}

static weir_status_t dump_string(dump_t *dump, const weir_variable_t *variable)
{
    TRY(room_for(&dump->buffer, variable->bytes));
    char *text = (char *)dump->buffer.data;
    TRY(weir_read(dump->source.reader, dump->name, WEIR_STRING, NULL, text, variable->bytes));
    if (dump->raw)
        fputs(text, stdout);
    else
        print_line("%s", text);
    return flush_output();
}

static weir_status_t dump_local(dump_t *dump, const weir_variable_t *variable)
{
    for (size_t block = 0; block < variable->block_count; block++) {
        weir_box_t box = box_of_block(variable, block);
        uint64_t bytes = variable->blocks[block]->bytes;
        TRY(room_for(&dump->buffer, bytes));
        TRY(weir_read_block(dump->source.reader, dump->name, variable->type, block,
                            dump->buffer.data, bytes));
        if (!dump->raw)
            print_line("# block %zu", block);
        TRY(print_elements(dump, variable->type, &box, bytes));
    }
    return WEIR_OK;
}

static weir_status_t select_box(const dump_t *dump, const weir_variable_t *variable,
                                weir_box_t *box)
{
    *box = box_of_variable(variable);
    int ndim = MAX(dump->start_ndim, dump->count_ndim);
    if (ndim == 0)
        return WEIR_OK;
    if (variable->kind != WEIR_GLOBAL || ndim != box->ndim)
        return weir_fail(
            WEIR_INVALID,
            "--start and --count are for a global array of %d dimension%s, but %s is %s", ndim,
            plural((uint64_t)ndim), dump->name, shape_text(variable).s);
    for (int d = 0; d < ndim; d++) {
        uint64_t room = box->shape[d] - MIN(dump->start[d], box->shape[d]);
        box->start[d] = dump->start[d];
        box->count[d] = dump->count_ndim ? dump->count[d] : room;
        if (box->start[d] > box->shape[d] || box->count[d] > room)
            return weir_fail(WEIR_INVALID, "--start and --count reach outside the shape of %s, %s",
                             dump->name, shape_text(variable).s);
    }
    return WEIR_OK;
}

static weir_status_t dump_variable(dump_t *dump, const weir_variable_t *variable, bool heading)
{
    weir_box_t box;
    TRY(select_box(dump, variable, &box));
    progress_step(variable->bytes);
    if (heading && !dump->raw)
        print_line("# step %" PRIu64, dump->source.step->index);
    if (variable->type == WEIR_STRING)
        return dump_string(dump, variable);
    if (variable->kind == WEIR_LOCAL)
        return dump_local(dump, variable);
    for (slabs_t slab = slabs_of(&box, variable->type); slabs_next(&slab);) {
        TRY(room_for(&dump->buffer, slab.bytes));
        TRY(weir_read(dump->source.reader, dump->name, variable->type, box.ndim ? &slab.box : NULL,
                      dump->buffer.data, slab.bytes));
        TRY(print_elements(dump, variable->type, &box, slab.bytes));
    }
    return WEIR_OK;
}

/* ---- Choosing steps ---- */

static weir_status_t dump_one_step(dump_t *dump)
{
    source_t *source = &dump->source;
    weir_status_t status = source_seek(source, dump->step);
    if (status == WEIR_END)
        return weir_fail(WEIR_NOT_FOUND, "%s has no step %" PRIu64 "; it has %" PRIu64 ", from 0",
                         source->label, dump->step, source->next_index);
    TRY(status);
    if (source->step->index != dump->step)
        return weir_fail(WEIR_NOT_FOUND, "%s has passed step %" PRIu64 "; it is at %" PRIu64,
                         source->label, dump->step, source->step->index);
    const weir_variable_t *variable;
    TRY(weir_find_variable(source->reader, dump->name, &variable));
    return dump_variable(dump, variable, false);
}

static weir_status_t dump_every_step(dump_t *dump)
{
    source_t *source = &dump->source;
    bool found = false;
    for (weir_status_t status; (status = source_next(source)) != WEIR_END;) {
        const weir_variable_t *variable;
        TRY(status);
        if (weir_find_variable(source->reader, dump->name, &variable) != WEIR_OK ||
            constant_was_met(&dump->constants, variable))
            continue;
        TRY(dump_variable(dump, variable, source->count > 1 && (found || !variable->constant)));
        found = true;
    }
    return found ? WEIR_OK : source_lacks(source, dump->name);
}

static weir_status_t dump_location(dump_t *dump, const char *name)
{
    unsigned mode = SOURCE_FILE_AS_IT_IS | (dump->one_step ? 0 : SOURCE_NEWEST_STEP);
    TRY(source_open(&dump->source, name, mode));
    progress_start(dump->one_step ? 1 : dump->source.count, !isatty(STDOUT_FILENO));
    TRY(dump->one_step ? dump_one_step(dump) : dump_every_step(dump));
    source_leave(&dump->source);
    return WEIR_OK;
}

/* ---- Arguments ---- */

/* NULL text leaves *ndim at 0. */
static bool parse_extents(const char *text, uint64_t *extents, int *ndim)
{
    for (; text; text++) {
        if (*ndim == WEIR_MAX_DIMS || !take_number(&text, &extents[(*ndim)++]))
            return false;
        if (*text != ',')
            return *text == '\0';
    }
    return true;
}

static int run(const arguments_t *arguments)
{
    const char *step = flag_value(arguments, "step");
    dump_t dump = {.name = arguments->operands.items[1],
                   .raw = flag_value(arguments, "raw") != NULL,
                   .one_step = step != NULL};
    if (step && (!take_number(&step, &dump.step) || *step))
        return misuse(&dump_command, "--step takes a number, from 0");
    if (!parse_extents(flag_value(arguments, "start"), dump.start, &dump.start_ndim) ||
        !parse_extents(flag_value(arguments, "count"), dump.count, &dump.count_ndim))
        return misuse(&dump_command, "--start and --count take one number a dimension, as in 0,10");
    if (dump.start_ndim && dump.count_ndim && dump.start_ndim != dump.count_ndim)
        return misuse(&dump_command, "--start and --count differ in their number of dimensions");
    if (dump.raw && isatty(STDOUT_FILENO))
        return misuse(&dump_command, "--raw writes bytes; send them to a file or a pipe");

    int exit_status = conclude(dump_location(&dump, arguments->operands.items[0]));
    name_map_free(&dump.constants);
    weir_buffer_free(&dump.buffer);
    source_close(&dump.source);
    return exit_status;
}

const command_t dump_command = {
    .name = "dump",
    .operands = "LOC VAR",
    .least = 2,
    .most = 2,
    .summary = "Print the values of a variable",
    .details = "Each line is a row along the last dimension, in digits that read back exactly.\n"
               "Without --step it prints every step of a file, or the newest of a stream.",
    .flags = {{.name = "step", .value = "N", .help = "only step N, counting from 0"},
              {.name = "start", .value = "A,B", .help = "the first index in each dimension"},
              {.name = "count", .value = "C,D", .help = "how many elements in each dimension"},
              {.name = "raw", .help = "write the bytes, in C order"}},
    .run = run,
};
