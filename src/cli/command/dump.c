#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/constant.h"
#include "cli/message.h"
#include "cli/region.h"
#include "cli/slab.h"
#include "cli/source.h"
#include "cli/support.h"
#include "cli/value.h"

typedef struct dump {
    const char *name;
    bool raw, one_step;
    uint64_t step;
    region_t region;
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

static weir_status_t dump_variable(dump_t *dump, const weir_variable_t *variable, bool heading)
{
    weir_box_t box;
    TRY(region_box(&dump->region, variable, &box));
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
    TRY(source_seek_exactly(source, dump->step));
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

static int run(const arguments_t *arguments)
{
    dump_t dump = {.name = arguments->operands.items[1],
                   .raw = flag_value(arguments, "raw") != NULL,
                   .one_step = flag_value(arguments, "step") != NULL};
    if (flag_parse(arguments, "step", WEIR_OPTION_COUNT, &dump.step) != WEIR_OK ||
        region_parse(&dump.region, arguments) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    if (dump.raw && isatty(STDOUT_FILENO))
        return misuse(arguments->command, "--raw writes bytes; send them to a file or a pipe");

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
