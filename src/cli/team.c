#include "cli/team.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/mpi/module.h"
#include "cli/support.h"

team_t team = {0, 1};

static const mpi_module_t *module;
static weir_options_t options = WEIR_OPTIONS_INIT;
static uint64_t context; /* the command's own copy of the group */

#define CALL(function, ...) options.group.collectives->function(context, __VA_ARGS__)

const weir_options_t *team_options(void)
{
    return &options;
}

uint64_t team_share(uint64_t total, int rank)
{
    uint64_t ranks = (uint64_t)team.ranks;
    return total / ranks * (uint64_t)rank + MIN((uint64_t)rank, total % ranks);
}

/* ---- Messages ---- */

static weir_status_t send_to(int rank, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += INT_MAX)
        TRY(CALL(send, rank, (const char *)data + done, MIN(size - done, INT_MAX)));
    return WEIR_OK;
}

static weir_status_t receive_from(int rank, void *data, size_t size)
{
    for (size_t done = 0; done < size; done += INT_MAX)
        TRY(CALL(receive, rank, (char *)data + done, MIN(size - done, INT_MAX)));
    return WEIR_OK;
}

weir_status_t team_broadcast(void *data, size_t size)
{
    for (size_t done = 0; team.ranks > 1 && done < size; done += INT_MAX)
        TRY(CALL(broadcast, (char *)data + done, MIN(size - done, INT_MAX)));
    return WEIR_OK;
}

weir_status_t team_agree(weir_status_t status)
{
    if (team.ranks == 1)
        return status;
    struct {
        weir_status_t status;
        char text[1024];
    } failure = {status, ""};
    snprintf(failure.text, sizeof failure.text, "%s", weir_last_error());
    int64_t first = status == WEIR_OK ? team.ranks : team.rank;
    TRY(CALL(minimum, &first));
    if (first == team.ranks)
        return WEIR_OK;
    if (first > 0 && team.rank == first)
        TRY(send_to(0, &failure, sizeof failure));
    if (first > 0 && team.rank == 0)
        TRY(receive_from((int)first, &failure, sizeof failure));
    TRY(team_broadcast(&failure, sizeof failure));
    return weir_fail(failure.status, "%s", failure.text);
}

weir_status_t team_gather(const void *mine, size_t size, void *all)
{
    if (team.rank > 0)
        return send_to(0, mine, size);
    memcpy(all, mine, size);
    for (int rank = 1; rank < team.ranks; rank++)
        TRY(receive_from(rank, (char *)all + (size_t)rank * size, size));
    return WEIR_OK;
}

weir_status_t team_sum(uint64_t *numbers, size_t count)
{
    uint64_t *theirs = must(calloc(count, sizeof *theirs));
    weir_status_t status = WEIR_OK;
    int step = 1;
    for (; status == WEIR_OK && step < team.ranks && team.rank % (2 * step) == 0; step *= 2) {
        if (team.rank + step >= team.ranks)
            continue;
        status = receive_from(team.rank + step, theirs, count * sizeof *theirs);
        for (size_t i = 0; i < count; i++)
            numbers[i] += theirs[i];
    }
    free(theirs);
    TRY(status);
    return team.rank > 0 ? send_to(team.rank - step, numbers, count * sizeof *numbers) : WEIR_OK;
}

/* In round R a rank meets the one whose number differs from its own in R's bits, and the lower of
 * the two sends first, so no two wait for each other. `offsets` have one more entry than ranks. */
static weir_status_t meet_all(const char *out, const uint64_t *out_offsets, char *in,
                              const uint64_t *in_offsets)
{
    int rounds = 1;
    while (rounds < team.ranks)
        rounds *= 2;
    for (int round = 0; round < rounds; round++) {
        int other = team.rank ^ round;
        if (other >= team.ranks)
            continue;
        size_t giving = out_offsets[other + 1] - out_offsets[other];
        size_t taking = in_offsets[other + 1] - in_offsets[other];
        if (other == team.rank && giving > 0)
            memcpy(in + in_offsets[other], out + out_offsets[other], giving);
        if (other > team.rank && giving > 0)
            TRY(send_to(other, out + out_offsets[other], giving));
        if (other != team.rank)
            TRY(receive_from(other, in + in_offsets[other], taking));
        if (other < team.rank && giving > 0)
            TRY(send_to(other, out + out_offsets[other], giving));
    }
    return WEIR_OK;
}

/* `giving` and `taking` are scratch, with one more entry than ranks. */
static weir_status_t exchange(const void *out, const uint64_t *counts, weir_buffer_t *in,
                              uint64_t *giving, uint64_t *taking)
{
    for (int rank = 0; rank <= team.ranks; rank++)
        giving[rank] = (uint64_t)rank * sizeof *counts;
    TRY(meet_all((const char *)counts, giving, (char *)(taking + 1), giving));
    for (int rank = 0; rank < team.ranks; rank++) {
        giving[rank + 1] = giving[rank] + counts[rank];
        taking[rank + 1] += taking[rank];
    }
    TRY(team_agree(room_for(in, taking[team.ranks])));
    in->size = taking[team.ranks];
    return meet_all(out, giving, (char *)in->data, taking);
}

weir_status_t team_exchange(const void *out, const uint64_t *counts, weir_buffer_t *in)
{
    uint64_t *offsets = must(calloc(2 * ((size_t)team.ranks + 1), sizeof *offsets));
    weir_status_t status = exchange(out, counts, in, offsets, offsets + team.ranks + 1);
    free(offsets);
    return status;
}

/* ---- Starting ---- */

/* As Open MPI's launcher tells it, or one that speaks PMI, as MPICH's does. */
static weir_status_t count_launched(long *ranks)
{
    static const weir_option_t option = {.key = "WEIR_MPI", .kind = WEIR_OPTION_SWITCH};
    const char *choice = getenv(option.key), *size = getenv("OMPI_COMM_WORLD_SIZE");
    bool joins = true;
    if (choice && *choice)
        TRY(weir_option_parse(&option, choice, &joins));
    if (!size)
        size = getenv("PMI_SIZE");
    *ranks = size && joins ? strtol(size, NULL, 10) : 1;
    return WEIR_OK;
}

static weir_status_t load_module(void)
{
    /* MPI's own plugins need its symbols. */
    void *handle = dlopen(beside_library("weir/command/mpi.so").s, RTLD_NOW | RTLD_GLOBAL);
    if (!handle || !(module = dlsym(handle, "weir_mpi_module")))
        return weir_fail(WEIR_UNSUPPORTED, "to run under mpirun, build Weir with that MPI (%s)",
                         dlerror());
    return WEIR_OK;
}

static void add_words(weir_buffer_t *line, words_t words)
{
    weir_buffer_varint(line, words.count);
    for (size_t i = 0; i < words.count; i++)
        weir_buffer_text(line, words.items[i]);
}

/* Ranks that were each given a copy of their own would make one broken one. */
static weir_status_t check_same(const arguments_t *arguments)
{
    weir_buffer_t mine = {0};
    add_words(&mine, arguments->operands);
    for (int i = 0; i < MAX_FLAGS; i++)
        add_words(&mine, arguments->values[i]);
    uint64_t size = mine.size;
    weir_status_t status = team_broadcast(&size, sizeof size);
    char *first = memcpy(must(calloc(MAX(size, mine.size), 1)), must(mine.data), mine.size);
    if (status == WEIR_OK)
        status = team_broadcast(first, size);
    if (status == WEIR_OK && (size != mine.size || memcmp(first, mine.data, size) != 0))
        status = weir_fail(WEIR_INVALID, "the ranks were given different arguments; for separate "
                                         "copies, set WEIR_MPI=off");
    free(first);
    weir_buffer_free(&mine);
    return team_agree(status);
}

weir_status_t team_start(const arguments_t *arguments)
{
    long launched;
    TRY(count_launched(&launched));
    if (launched <= 1)
        return WEIR_OK;
    TRY(load_module());
    weir_group_t world = module->start();
    TRY(world.collectives->duplicate(world.handle, &context, &team.rank, &team.ranks));
    options.group = world;
    if (team.ranks != launched)
        return weir_fail(WEIR_UNSUPPORTED, "this launcher is not that of the MPI that Weir was "
                                           "built with; use that one's mpirun");
    return check_same(arguments);
}

void team_stop(void)
{
    if (options.group.collectives)
        options.group.collectives->release(context);
    if (module)
        module->stop();
}
