#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/compare.h"
#include "cli/constant.h"
#include "cli/copy.h"
#include "cli/destination.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/numbers.h"
#include "cli/pipeline/pipeline.h"
#include "cli/remote/remote.h"
#include "cli/slab.h"
#include "cli/source.h"
#include "cli/team.h"
#include "cli/text.h"

typedef struct cp {
    bool force, verbose, ranged, follow, on_demand;
    uint64_t first, end;
    words_t names;     /* from --var */
    name_map_t wanted; /* each name's flag in `seen` */
    bool *seen;
    const char *unseen; /* one that no step has had so far */

    source_t source;
    destination_t destination;
    copier_t copier;
    pipeline_t pipeline;
    const char *codec;
    name_map_t constants;
    uint64_t copied, missed; /* steps */
    double began;
} cp_t;

/* ---- --var ---- */

/* Notes which of them the source's current step has, and gives one that no step has had. */
static const char *unseen_variable(cp_t *cp, const source_t *source)
{
    const char *unseen = NULL;
    for (size_t i = 0; i < cp->names.count; i++) {
        const weir_variable_t *variable;
        if (!cp->seen[i] && source->step)
            cp->seen[i] =
                weir_find_variable(source->reader, cp->names.items[i], &variable) == WEIR_OK;
        if (!cp->seen[i] && !unseen)
            unseen = cp->names.items[i];
    }
    return unseen;
}

static weir_status_t lacks(const cp_t *cp, const char *variable)
{
    if (cp->ranged)
        return weir_fail(WEIR_NOT_FOUND, "%s has no variable '%s' in those steps", cp->source.label,
                         variable);
    return source_lacks(&cp->source, variable);
}

/* Finds a mistyped name in a file before the destination is touched. Damage, and steps that are
 * still to be written, are left for the copy to meet. */
static weir_status_t look_ahead(cp_t *cp)
{
    source_t scout;
    weir_status_t status =
        source_open(&scout, cp->source.resolution->text, SOURCE_FILE_AS_IT_IS | SOURCE_QUIET);
    if (status == WEIR_OK)
        status = source_seek(&scout, cp->first);
    const char *unseen = NULL;
    while (status == WEIR_OK && (unseen = unseen_variable(cp, &scout)) &&
           scout.next_index < cp->end)
        status = source_next(&scout);
    bool certain = status == WEIR_OK || (status == WEIR_END && scout.writer != WRITER_LIVE);
    source_close(&scout);
    return unseen && certain ? lacks(cp, unseen) : WEIR_OK;
}

/* ---- Constants that a restarted writer wrote anew ---- */

/* Whether a constant has the values that it had in the step before. Only a file can tell. */
static bool is_unchanged(const source_t *source, const weir_variable_t *variable)
{
    source_t before = {0};
    const weir_variable_t *old;
    comparison_t comparison = {0};
    bool same = source->is_file &&
                source_open(&before, source->resolution->text, SOURCE_QUIET) == WEIR_OK &&
                source_seek(&before, source->step->index - 1) == WEIR_OK &&
                weir_find_variable(before.reader, variable->name, &old) == WEIR_OK;
    comparison.readers[0] = source->reader;
    comparison.readers[1] = before.reader;
    same = same && compare_variables(&comparison, variable, old) == WEIR_OK &&
           !comparison.difference[0];
    comparison_free(&comparison);
    source_close(&before);
    return same;
}

/* One writer cannot write a constant twice. Mostly there is no need: it is the same mesh. */
static weir_status_t prepare_constant(cp_t *cp, const weir_variable_t *variable)
{
    copier_t *copier = &cp->copier;
    if (constant_was_met(&cp->constants, variable) ||
        !name_map_find(&copier->written, variable->name))
        return WEIR_OK;
    bool same = team.rank == 0 && is_unchanged(&cp->source, variable);
    TRY(team_broadcast(&same, sizeof same));
    if (same) {
        constant_was_met(&copier->constants, variable);
        return WEIR_OK;
    }
    weir_status_t status = destination_restart(&cp->destination);
    if (status == WEIR_UNSUPPORTED)
        return weir_fail(status,
                         "the constant %s changes at step %" PRIu64
                         "; copy from there separately, with --steps",
                         variable->name, cp->source.step->index);
    copier->writer = cp->destination.writer;
    name_map_free(&copier->written);
    return status;
}

/* ---- Copying ---- */

static weir_status_t copy_current_step(cp_t *cp)
{
    const weir_step_t *step = cp->source.step;
    for (size_t i = 0; i < step->variable_count && step->variables[i]->constant; i++)
        TRY(prepare_constant(cp, step->variables[i]));

    cp->unseen = unseen_variable(cp, &cp->source);
    if (cp->unseen && cp->copied == 0)
        say("warning: %s has no variable '%s' so far", cp->source.label, cp->unseen);
    progress_step(step_bytes(step));
    TRY(team_agree(copy_begin(&cp->copier)));
    TRY(team_agree(pipeline_step(&cp->pipeline, &cp->copier)));
    TRY(copy_commit(&cp->copier));
    progress_step_done();
    cp->copied++;
    return WEIR_OK;
}

static weir_status_t no_steps(const source_t *source)
{
    return weir_fail(WEIR_NOT_FOUND, "%s gave no step in that range; it reached %" PRIu64,
                     source->label, source->next_index);
}

static weir_status_t copy_steps(cp_t *cp)
{
    source_t *source = &cp->source;
    weir_status_t status = source_seek(source, cp->first);
    cp->began = seconds_now();
    cp->copier.reader = source->reader;
    for (uint64_t expected = cp->first; status == WEIR_OK; status = source_next(source)) {
        cp->missed += MIN(source->step->index, cp->end) - expected;
        if (source->step->index >= cp->end)
            break;
        TRY(copy_current_step(cp));
        expected = source->next_index;
        if (expected == cp->end)
            break;
    }
    if (status != WEIR_END)
        TRY(status);
    if (cp->ranged && cp->copied == 0)
        return no_steps(source);
    return cp->unseen ? lacks(cp, cp->unseen) : WEIR_OK;
}

static weir_status_t report(const cp_t *cp)
{
    uint64_t bytes = cp->copier.bytes;
    TRY(team_sum(&bytes, 1));
    if (cp->missed && cp->source.is_file)
        say("%s no longer keeps %" PRIu64 " of its steps", cp->source.label, cp->missed);
    else if (cp->missed)
        say("warning: %" PRIu64 " step%s of %s did not reach this reader", cp->missed,
            plural(cp->missed), cp->source.label);
    double seconds = seconds_now() - cp->began;
    if (cp->verbose)
        say("copied %" PRIu64 " step%s, %s, in %.3g s: %.3g GB/s", cp->copied, plural(cp->copied),
            size_text(bytes).s, seconds, 1e-9 * (double)bytes / seconds);
    return WEIR_OK;
}

static weir_status_t copy(cp_t *cp, const char *from, const char *to)
{
    source_t *source = &cp->source;
    destination_t *destination = &cp->destination;
    TRY(team_agree(pipeline_load(&cp->pipeline)));
    TRY(source_open(source, from,
                    (cp->follow ? SOURCE_FOLLOW : SOURCE_FILE_AS_IT_IS) | SOURCE_TOGETHER));
    TRY(team_agree(destination_check(destination, to, cp->codec, source->location, cp->force)));
    if (!cp->follow && !source->is_file)
        return weir_fail(WEIR_INVALID, "--no-follow is for a file, and %s is none", source->label);
    if (cp->on_demand && !destination->has_stream)
        return weir_fail(WEIR_INVALID, "--on-demand needs a stream as DST");
    if (source->is_file && cp->names.count)
        TRY(team_agree(team.rank == 0 ? look_ahead(cp) : WEIR_OK));

    uint64_t end = MIN(cp->end, source->count);
    progress_start(end - MIN(cp->first, end), team.rank == 0);
    if (source->is_file && cp->ranged) {
        weir_status_t status = source_seek(source, cp->first);
        TRY(status == WEIR_END ? no_steps(source) : status);
    }
    if (team.ranks == 1) /* mpirun ends all its ranks itself */
        interrupt_catch();
    TRY(destination_open(destination));
    if (cp->on_demand)
        TRY(team_agree(team.rank == 0 ? destination_await_readers(destination) : WEIR_OK));
    cp->copier = (copier_t){.writer = destination->writer,
                            .from_stream = !source->is_file,
                            .readers = destination->has_stream ? &destination->readers : NULL,
                            .wanted = cp->names.count ? &cp->wanted : NULL};
    TRY(team_agree(copy_steps(cp)));
    source_leave(source);
    TRY(destination_finish(destination));
    return report(cp);
}

/* ---- Arguments ---- */

static bool parse_range(const char *text, uint64_t *first, uint64_t *end)
{
    if ((*text != ':' && !take_number(&text, first)) || *text++ != ':')
        return false;
    return (!*text || take_number(&text, end)) && !*text && *first < *end;
}

static int run_as_a_rank(const arguments_t *arguments)
{
    const char *range = flag_value(arguments, "steps");
    cp_t cp = {.force = flag_value(arguments, "force") != NULL,
               .verbose = flag_value(arguments, "verbose") != NULL,
               .follow = flag_value(arguments, "no-follow") == NULL,
               .on_demand = flag_value(arguments, "on-demand") != NULL,
               .codec = flag_value(arguments, "codec"),
               .ranged = range != NULL,
               .end = UINT64_MAX,
               .names = flag_values(arguments, "var")};
    if (range && !parse_range(range, &cp.first, &cp.end))
        return misuse(arguments->command,
                      "--steps takes FIRST:END, with FIRST below END, as in 0:10");
    if (pipeline_parse(&cp.pipeline, arguments) != WEIR_OK) {
        pipeline_free(&cp.pipeline);
        return misuse(arguments->command, "%s", weir_last_error());
    }
    cp.unseen = flag_value(arguments, "var");
    cp.seen = must(calloc(cp.names.count + 1, sizeof *cp.seen));
    for (size_t i = 0; i < cp.names.count; i++)
        name_map_add(&cp.wanted, cp.names.items[i], &cp.seen[i]);

    weir_status_t status = copy(&cp, arguments->operands.items[0], arguments->operands.items[1]);
    progress_stop();
    int exit_status = conclude(status);
    if (status != WEIR_OK && cp.copied > 0)
        say("the copy stopped after %" PRIu64 " step%s", cp.copied, plural(cp.copied));
    destination_free(&cp.destination);
    source_close(&cp.source);
    copier_free(&cp.copier);
    pipeline_free(&cp.pipeline);
    name_map_free(&cp.constants);
    name_map_free(&cp.wanted);
    free(cp.seen);
    return exit_status;
}

static int run(const arguments_t *arguments)
{
    weir_status_t status = team_start(arguments);
    int exit_status = status != WEIR_OK               ? conclude(status)
                      : has_remote_operand(arguments) ? copy_remotely(arguments)
                                                      : run_as_a_rank(arguments);
    team_stop();
    return exit_status;
}

const command_t cp_command = {
    .name = "cp",
    .operands = "SRC DST",
    .least = 2,
    .most = 2,
    .summary = "Copy steps from one location to another",
    .details =
        "It waits for a stream, and follows a file that is being written to its end. After a\n"
        "failure or an interrupt, DST keeps the steps copied and is not marked finished.\n"
        "Under mpirun the ranks share the work.\n\n"
        "Either may be ssh://[USER@]HOST[:PORT]/PATH, for any file or folder, which is copied as\n"
        "it is, verified, and resumed by the same command; or ssh://HOST/stream:NAME. $WEIR_SSH\n"
        "replaces ssh.",
    .flags =
        {{.name = "var", .value = "NAME", .help = "only this variable", .repeats = true},
         {.name = "steps", .value = "FIRST:END", .help = "only these, from 0; END is excluded"},
         {.name = "select",
          .value = "SLICES",
          .help = "only this part of the arrays: FIRST:END[:STRIDE] for each dimension"},
         {.name = "blocks", .value = "A,B", .help = "write the arrays in blocks of this shape"},
         {.name = "sort", .value = "KEY[:COLUMN]", .help = "sort particles by this variable"},
         {.name = "reduce",
          .value = "HOW",
          .help = "in place of each array, any of min,max,mean,deviation,sum,count"},
         {.name = "histogram",
          .value = "BINS",
          .help = "in place of each array, its histogram: MIN:MAX:COUNT, or breaks A,B,C"},
         {.name = "plugin",
          .value = "PLUGIN[?ARGUMENTS]",
          .help = "in place of the arrays, what this plugin writes"},
         {.name = "codec", .value = "CODEC", .help = "compress DST, as its option codec= does"},
         {.name = "no-follow", .help = "only the steps that a growing file has now"},
         {.name = "on-demand", .help = "read nothing until DST, a stream, has a reader"},
         {.name = "force", .help = "replace DST if it exists"},
         {.name = "verbose", .help = "say how much was copied, and how fast"}},
    .run = run,
};
