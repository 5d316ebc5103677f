#include "read/reads.h"

#include "outcome.h"
#include "read/piece.h"
#include "read/selection.h"

typedef struct request {
    const entry_t *entry;
    ADIOS_SELECTION *selection;
    int first_step, steps;
    char *data;
    size_t room, filled;
} request_t;

/* One step of a request. */
typedef struct turn {
    uint64_t index; /* Weir's */
    size_t order;
    request_t *request;
    int step;
} turn_t;

static void request_free(void *item)
{
    adios_selection_delete(((request_t *)item)->selection);
    free(item);
}

void requests_clear(file_t *file)
{
    list_free(&file->requests, request_free);
    file->checked = 0;
}

/* Turns a block's number among all steps into a step, and a number within that. */
static void locate_block(request_t *request)
{
    ADIOS_SELECTION *selection = request->selection;
    if (selection && selection->type == ADIOS_SELECTION_POINTS)
        selection = selection->u.points.container_selection;
    if (!selection || selection->type != ADIOS_SELECTION_WRITEBLOCK ||
        !selection->u.block.is_absolute_index)
        return;
    int step = 0, *index = &selection->u.block.index;
    for (; step + 1 < entry_steps(request->entry) &&
           *index >= entry_step(request->entry, step).blocks;
         step++)
        *index -= entry_step(request->entry, step).blocks;
    selection->u.block.is_absolute_index = false;
    request->first_step = step;
    request->steps = 1;
}

int requests_add(file_t *file, const entry_t *entry, const ADIOS_SELECTION *selection,
                 int first_step, int steps, void *data, size_t room)
{
    if (selection && selection->type == ADIOS_SELECTION_AUTO)
        return fail(err_operation_not_supported,
                    "adios_selection_auto() is not supported; select a box or a block");
    first_step = file->is_whole ? first_step : 0;
    if (first_step < 0 || steps < 0 || steps > entry_steps(entry) - first_step)
        return fail(err_invalid_timestep, "'%s' has %d steps, so not %d from step %d", entry->name,
                    entry_steps(entry), steps, first_step);
    request_t request = {entry, selection_copy(selection), first_step, steps, data, room, 0};
    locate_block(&request);
    list_add(&file->requests, copy_of(&request, sizeof request));
    return 0;
}

static int compare_turns(const void *left, const void *right)
{
    const turn_t *a = left, *b = right;
    return a->index != b->index ? (a->index > b->index) - (a->index < b->index)
                                : (a->order > b->order) - (a->order < b->order);
}

static int plan_turn(file_t *file, const turn_t *turn, piece_t *piece)
{
    request_t *request = turn->request;
    const weir_variable_t *variable;
    TRY(file_enter(file, request->entry, turn->step, &variable));
    TRY(piece_plan(piece, file, variable, request->selection));
    size_t bytes = piece->selection.out_bytes;
    if (!request->data && bytes)
        return fail(err_invalid_data, "'%s' has no buffer, so it needs adios_check_reads()",
                    variable->name);
    if (variable->type == WEIR_STRING && bytes > request->room - request->filled) {
        piece->is_run = true;
        piece->selection.out_bytes = bytes = request->room - request->filled;
    }
    piece->selection.out = bytes ? request->data + request->filled : NULL;
    request->filled += bytes;
    return 0;
}

/* The turns are all of one step. */
static int take_turns(file_t *file, const turn_t *turns, size_t count)
{
    piece_t *pieces = zeroed(count, sizeof *pieces);
    int code = 0;
    for (size_t i = 0; !code && i < count; i++)
        code = plan_turn(file, &turns[i], &pieces[i]);
    code = code ? code : pieces_read(file, pieces, count);
    for (size_t i = 0; i < count; i++)
        free(pieces[i].points);
    free(pieces);
    return code;
}

/* Visits each step once, whatever the order of the requests. */
static int perform(file_t *file, void *const *requests, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (size_t)((request_t *)requests[i])->steps;
    turn_t *turns = zeroed(total, sizeof *turns), *turn = turns;
    for (size_t i = 0; i < count; i++) {
        request_t *request = requests[i];
        for (int step = request->first_step; step < request->first_step + request->steps; step++)
            *turn++ = (turn_t){entry_step(request->entry, step).step, i, request, step};
    }
    qsort(turns, total, sizeof *turns, compare_turns);
    int code = 0;
    for (size_t first = 0, end = 0; !code && first < total; first = end) {
        while (end < total && turns[end].index == turns[first].index)
            end++;
        code = take_turns(file, turns + first, end - first);
    }
    free(turns);
    return code;
}

int requests_perform(file_t *file, uint64_t *bytes)
{
    list_t *requests = &file->requests;
    size_t left = requests->count - file->checked;
    int code = left ? perform(file, requests->items + file->checked, left) : 0;
    for (size_t i = file->checked; i < requests->count; i++)
        *bytes += ((request_t *)requests->items[i])->filled;
    requests_clear(file);
    return code;
}

int adios_schedule_read(const ADIOS_FILE *shown, const ADIOS_SELECTION *selection, const char *name,
                        int first_step, int steps, void *data)
{
    TAKE_FILE(shown, adios_errno);
    const entry_t *entry;
    int code = catalog_variable(&file->catalog, name, &entry);
    return report(code ? code
                       : requests_add(file, entry, selection, first_step, steps, data, SIZE_MAX));
}

int adios_schedule_read_byid(const ADIOS_FILE *shown, const ADIOS_SELECTION *selection, int id,
                             int first_step, int steps, void *data)
{
    TAKE_FILE(shown, adios_errno);
    const entry_t *entry;
    int code = catalog_variable_by_id(&file->catalog, id, &entry);
    return report(code ? code
                       : requests_add(file, entry, selection, first_step, steps, data, SIZE_MAX));
}

/* The parameter is for transforms that can read at less than full precision. */
int adios_schedule_read_param(const ADIOS_FILE *file, const ADIOS_SELECTION *selection,
                              const char *name, int first_step, int steps, const char *parameter,
                              void *data)
{
    (void)parameter;
    return adios_schedule_read(file, selection, name, first_step, steps, data);
}

int adios_schedule_read_byid_param(const ADIOS_FILE *file, const ADIOS_SELECTION *selection, int id,
                                   int first_step, int steps, const char *parameter, void *data)
{
    (void)parameter;
    return adios_schedule_read_byid(file, selection, id, first_step, steps, data);
}

int adios_perform_reads(const ADIOS_FILE *shown, int blocking)
{
    TAKE_FILE(shown, adios_errno);
    return blocking ? report(requests_perform(file, &(uint64_t){0})) : 0;
}

/* Points a request of one step at the file's own buffer. */
static int lend_buffer(file_t *file, request_t *request)
{
    const weir_variable_t *variable;
    piece_t piece;
    TRY(file_enter(file, request->entry, request->first_step, &variable));
    int code = piece_plan(&piece, file, variable, request->selection);
    free(piece.points);
    TRY(code);
    weir_buffer_clear(&file->chunk);
    request->data = weir_buffer_extend(&file->chunk, MAX(piece.selection.out_bytes, 1));
    return code_of(weir_buffer_status(&file->chunk), err_no_memory);
}

static ADIOS_SELECTION *selection_of(const file_t *file, const request_t *request)
{
    uint64_t start[WEIR_MAX_DIMS] = {0}, count[WEIR_MAX_DIMS];
    file_order(file, request->entry->ndim, request->entry->dims, count);
    return request->selection ? selection_copy(request->selection)
                              : adios_selection_boundingbox(request->entry->ndim, start, count);
}

int adios_check_reads(const ADIOS_FILE *shown, ADIOS_VARCHUNK **chunk)
{
    *chunk = NULL;
    TAKE_FILE(shown, adios_errno);
    if (file->checked == file->requests.count) {
        requests_clear(file);
        return 0;
    }
    request_t *request = file->requests.items[file->checked], part = *request;
    part.steps = request->data ? part.steps : MIN(part.steps, 1);
    int code = request->data || !part.steps ? 0 : lend_buffer(file, &part);
    code = code ? code : perform(file, (void *[]){&part}, 1);
    request->first_step += part.steps;
    request->steps -= part.steps;
    file->checked += !request->steps;
    if (code)
        return report(code);
    ADIOS_VARCHUNK done = {part.entry->id - (int)file->catalog.variables.first,
                           part.entry->type,
                           part.first_step,
                           part.steps,
                           selection_of(file, &part),
                           part.data};
    *chunk = copy_of(&done, sizeof done);
    return 1;
}

void adios_free_chunk(ADIOS_VARCHUNK *chunk)
{
    if (chunk)
        adios_selection_delete(chunk->sel);
    free(chunk);
}
