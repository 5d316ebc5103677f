#include <inttypes.h>

#ifdef WEIR_HAS_ADIOS1
#include <adios1/config/check.h>
#endif

#include "cli/command.h"
#include "cli/compose.h"
#include "cli/constant.h"
#include "cli/message.h"
#include "cli/slab.h"
#include "cli/source.h"
#include "cli/support.h"
#include "cli/text.h"

typedef struct check {
    source_t source;
    weir_buffer_t buffer;
    name_map_t constants; /* that have been read */
    uint64_t steps, blocks, bytes, faults;
} check_t;

static weir_status_t read_block(check_t *check, const weir_variable_t *variable, size_t block)
{
    weir_reader_t *reader = check->source.reader;
    weir_buffer_t *buffer = &check->buffer;
    if (!block_is_large(variable, block)) {
        uint64_t bytes = variable->blocks[block]->bytes;
        TRY(room_for(buffer, bytes));
        progress_bytes(bytes);
        return weir_read_block(reader, variable->name, variable->type, block, buffer->data, bytes);
    }
    weir_box_t box = box_of_block(variable, block);
    for (slabs_t slab = slabs_of(&box, variable->type); slabs_next(&slab);) {
        TRY(room_for(buffer, slab.bytes));
        TRY(weir_read(reader, variable->name, variable->type, &slab.box, buffer->data, slab.bytes));
        progress_bytes(slab.bytes);
    }
    return WEIR_OK;
}

static weir_status_t check_variable(check_t *check, const weir_variable_t *variable)
{
    if (constant_was_met(&check->constants, variable))
        return WEIR_OK;
    for (size_t block = 0; block < variable->block_count; block++) {
        weir_status_t status = read_block(check, variable, block);
        if (status == WEIR_NO_MEMORY || status == WEIR_PEER_LOST)
            return status;
        check->blocks++;
        check->bytes += variable->blocks[block]->bytes;
        if (status != WEIR_OK) {
            check->faults++;
            say("step %" PRIu64 ", %s, block %zu: %s", check->source.step->index, variable->name,
                block, weir_last_error());
        }
    }
    return WEIR_OK;
}

static weir_status_t check_steps(check_t *check)
{
    source_t *source = &check->source;
    for (weir_status_t status; (status = source_next(source)) != WEIR_END; check->steps++) {
        if (status == WEIR_CORRUPT && source->is_file) {
            check->faults++;
            source_report_damage(source);
            continue;
        }
        TRY(status);
        progress_step(step_bytes(source->step));
        for (size_t i = 0; i < source->step->variable_count; i++)
            TRY(check_variable(check, source->step->variables[i]));
    }
    return WEIR_OK;
}

static weir_status_t check_location(check_t *check, const char *name)
{
    TRY(source_open(&check->source, name, SOURCE_FILE_AS_IT_IS));
    progress_start(check->source.count, true);
    TRY(check_steps(check));
    const weir_profile_t *const *profiles;
    size_t runs;
    if (check->source.is_file && weir_profiles(check->source.reader, &profiles, &runs) != WEIR_OK) {
        check->faults++;
        say("%s", weir_last_error());
    }
    if (check->faults)
        return weir_fail(WEIR_CORRUPT, "%s is damaged in %" PRIu64 " place%s", check->source.label,
                         check->faults, plural(check->faults));
    print_line("%s: ok, %" PRIu64 " step%s, %" PRIu64 " block%s, %s", check->source.label,
               check->steps, plural(check->steps), check->blocks, plural(check->blocks),
               size_text(check->bytes).s);
    return WEIR_OK;
}

static void tell_repair(const char *what, void *argument)
{
    (void)argument;
    print_line("%s", what);
}

#ifdef WEIR_HAS_ADIOS1

static void tell_finding(const char *message, bool is_error, void *context)
{
    (void)is_error;
    (void)context;
    say("%s", message);
}

static weir_status_t check_xml(const char *path)
{
    adios1_findings_t found = weir_adios1_check(path, tell_finding);
    if (found.errors)
        return weir_fail(WEIR_INVALID, "%s has %zu error%s", path, found.errors,
                         plural(found.errors));
    print_line("%s: ok, %zu group%s, %zu variable%s, %zu warning%s", path, found.groups,
               plural(found.groups), found.variables, plural(found.variables), found.warnings,
               plural(found.warnings));
    return WEIR_OK;
}

#else

static weir_status_t check_xml(const char *path)
{
    return weir_fail(WEIR_UNSUPPORTED,
                     "%s: this build cannot check XML; build Weir from source, with libmxml-dev",
                     path);
}

#endif

static int run(const arguments_t *arguments)
{
    check_t check = {0};
    const char *name = arguments->operands.items[0];
    if (ends_with(name, ".xml") && !flag_value(arguments, "repair"))
        return conclude(check_xml(name));
    weir_status_t status =
        flag_value(arguments, "repair") ? weir_repair(name, NULL, tell_repair, NULL) : WEIR_OK;
    int exit_status = conclude(status == WEIR_OK ? check_location(&check, name) : status);
    name_map_free(&check.constants);
    weir_buffer_free(&check.buffer);
    source_close(&check.source);
    return exit_status;
}

const command_t check_command = {
    .name = "check",
    .operands = "LOC",
    .least = 1,
    .most = 1,
    .summary = "Read everything in a location, and name any damage",
    .details = "In a .weir file this verifies the checksums of all data and metadata. It goes on\n"
               "past damage, and then exits with 1. In FILE.xml, the configuration of an\n"
               "ADIOS 1 program, it names each error and its line.",
    .flags = {{.name = "repair",
               .help = "first rebuild a lost or damaged index or head; the original is kept"}},
    .run = run,
};
