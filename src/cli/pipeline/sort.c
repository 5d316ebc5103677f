/* --sort: a sample sort of particles, which are the rows of every array that has as many as the
 * key.
 *
 * Each rank sorts the keys of its share, and sends each range of them to the rank that ends up with
 * it. Every array then takes the same way. Equal keys keep their order, and NaN comes last. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/pipeline/pipeline.h"
#include "cli/slab.h"
#include "cli/team.h"
#include "cli/value.h"

enum {
    SAMPLES = 64,        /* from each rank; they even the shares out to within a few percent */
    BLOCK_ROWS = 1 << 17 /* so that a query on the key can skip most of a rank's share */
};

typedef struct ticket {
    uint64_t key; /* in the order of the values */
    uint64_t row;
} ticket_t;

typedef struct sorting {
    copier_t *copier;
    uint64_t rows, first, count; /* in all; and this rank's to read */
    weir_buffer_t leaving;       /* this rank's tickets, sorted */
    uint64_t *counts;            /* of those, for each rank */
    weir_buffer_t arrived;       /* the tickets that it got, sorted, with their places on arrival */
    weir_buffer_t in, out;
} sorting_t;

/* A box whose count gives a row's extents. A block with no rows may have any. */
static weir_box_t box_of_rows(const weir_variable_t *variable)
{
    if (variable->kind != WEIR_LOCAL)
        return box_of_variable(variable);
    size_t block = 0;
    for (size_t i = 1; i < variable->block_count && variable->blocks[block]->count[0] == 0; i++)
        if (variable->blocks[i]->count[0] > 0)
            block = i;
    return box_of_block(variable, block);
}

/* 0 for a variable that is no table of rows. */
static uint64_t row_bytes(const weir_variable_t *variable)
{
    uint64_t bytes = variable->ndim ? weir_type_size(variable->type) : 0;
    weir_box_t box = box_of_rows(variable);
    for (int d = 1; d < variable->ndim; d++) {
        for (size_t i = 0; variable->kind == WEIR_LOCAL && i < variable->block_count; i++)
            if (variable->blocks[i]->count[0] > 0 && variable->blocks[i]->count[d] != box.count[d])
                return 0;
        bytes *= box.count[d];
    }
    return bytes;
}

/* What has been copied as a constant stays one, though the number of particles may come to match.
 */
static bool has_the_rows(const sorting_t *sorting, const weir_variable_t *variable)
{
    if (name_map_find(&sorting->copier->written, variable->name))
        return false;
    return row_bytes(variable) > 0 && variable->bytes / row_bytes(variable) == sorting->rows;
}

/* This rank's rows, into `in`. A local array's are its blocks end to end. */
static weir_status_t read_rows(sorting_t *sorting, const weir_variable_t *variable)
{
    weir_reader_t *reader = sorting->copier->reader;
    uint64_t size = row_bytes(variable), end = sorting->first + sorting->count;
    TRY(room_for(&sorting->in, sorting->count * size));
    weir_box_t box = box_of_variable(variable);
    box.start[0] = sorting->first;
    box.count[0] = sorting->count;
    if (variable->kind == WEIR_GLOBAL)
        return weir_read(reader, variable->name, variable->type, &box, sorting->in.data,
                         sorting->count * size);
    for (uint64_t block = 0, row = 0; row < end; row += variable->blocks[block++]->count[0]) {
        uint64_t from = MAX(row, sorting->first),
                 to = MIN(row + variable->blocks[block]->count[0], end);
        if (from >= to)
            continue;
        box = box_of_block(variable, block);
        box.start[0] = from - row;
        box.count[0] = to - from;
        weir_selection_t selection = WEIR_SELECTION(
            variable->name, variable->type, sorting->in.data + (from - sorting->first) * size,
            (to - from) * size, .in_block = true, .block = block, .box = &box);
        TRY(weir_read_selections(reader, &selection, 1));
    }
    return WEIR_OK;
}

static uint64_t key_at(weir_type_t type, const void *values, size_t index)
{
    const uint64_t top = (uint64_t)1 << 63;
    number_t number = number_at(type, values, index);
    if (!is_floating(type))
        return type <= WEIR_I64 ? (uint64_t)(int64_t)number ^ top : (uint64_t)number;
    uint64_t bits;
    memcpy(&bits, &(double){(double)number + 0.0}, sizeof bits); /* -0 becomes 0 */
    return isnan(number) ? UINT64_MAX : bits & top ? ~bits : bits | top;
}

static int compare_tickets(const void *a, const void *b)
{
    const ticket_t *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->row > y->row) - (x->row < y->row);
}

static weir_status_t make_tickets(sorting_t *sorting, const weir_variable_t *key, uint64_t column)
{
    uint64_t columns = row_bytes(key) / weir_type_size(key->type);
    TRY(read_rows(sorting, key));
    TRY(room_for(&sorting->leaving, sorting->count * sizeof(ticket_t)));
    ticket_t *tickets = (ticket_t *)sorting->leaving.data;
    for (uint64_t i = 0; i < sorting->count; i++)
        tickets[i] = (ticket_t){key_at(key->type, sorting->in.data, i * columns + column),
                                sorting->first + i};
    qsort(tickets, sorting->count, sizeof *tickets, compare_tickets);
    return WEIR_OK;
}

/* Rank R gets the tickets from splitter R on. */
static weir_status_t count_shares(sorting_t *sorting)
{
    const ticket_t *tickets = (const ticket_t *)sorting->leaving.data;
    size_t ranks = (size_t)team.ranks;
    ticket_t mine[SAMPLES] = {0};
    for (uint64_t i = 0; sorting->count > 0 && i < SAMPLES; i++)
        mine[i] = tickets[i * sorting->count / SAMPLES];
    ticket_t *splitters = must(calloc(team.rank == 0 ? ranks * SAMPLES : ranks, sizeof *splitters));
    weir_status_t status = team_gather(mine, sizeof mine, splitters);
    if (team.rank == 0)
        qsort(splitters, ranks * SAMPLES, sizeof *splitters, compare_tickets);
    for (size_t rank = 0; team.rank == 0 && rank < ranks; rank++)
        splitters[rank] = splitters[rank * SAMPLES];
    if (status == WEIR_OK)
        status = team_broadcast(splitters, ranks * sizeof *splitters);
    for (uint64_t i = 0, rank = 0; i < sorting->count; i++) {
        while (rank + 1 < ranks && compare_tickets(&tickets[i], &splitters[rank + 1]) >= 0)
            rank++;
        sorting->counts[rank]++;
    }
    free(splitters);
    return status;
}

static weir_status_t send_rows(const sorting_t *sorting, const void *rows, uint64_t size,
                               weir_buffer_t *in)
{
    uint64_t *bytes = must(calloc((size_t)team.ranks, sizeof *bytes));
    for (int rank = 0; rank < team.ranks; rank++)
        bytes[rank] = sorting->counts[rank] * size;
    weir_status_t status = team_exchange(rows, bytes, in);
    free(bytes);
    return status;
}

/* Tickets arrive in order of rank, and so those with equal keys in order of row. */
static weir_status_t settle_order(sorting_t *sorting)
{
    TRY(count_shares(sorting));
    TRY(send_rows(sorting, sorting->leaving.data, sizeof(ticket_t), &sorting->arrived));
    ticket_t *tickets = (ticket_t *)sorting->arrived.data;
    size_t count = sorting->arrived.size / sizeof *tickets;
    for (size_t i = 0; i < count; i++)
        tickets[i].row = i;
    if (team.ranks > 1)
        qsort(tickets, count, sizeof *tickets, compare_tickets);
    return WEIR_OK;
}

/* From `in` to `out`. */
static weir_status_t arrange(sorting_t *sorting, const void *order, uint64_t count, uint64_t first,
                             uint64_t size)
{
    const ticket_t *tickets = order;
    TRY(room_for(&sorting->out, count * size));
    for (uint64_t i = 0; i < count; i++)
        memcpy(sorting->out.data + i * size, sorting->in.data + (tickets[i].row - first) * size,
               size);
    return WEIR_OK;
}

static weir_status_t sort_variable(sorting_t *sorting, const weir_variable_t *variable)
{
    copier_t *copier = sorting->copier;
    uint64_t size = row_bytes(variable), count = sorting->arrived.size / sizeof(ticket_t);
    weir_status_t status = read_rows(sorting, variable);
    if (status == WEIR_OK)
        status = arrange(sorting, sorting->leaving.data, sorting->count, sorting->first, size);
    TRY(team_agree(status));
    TRY(send_rows(sorting, sorting->out.data, size, &sorting->in));
    TRY(arrange(sorting, sorting->arrived.data, count, 0, size));
    weir_box_t box = box_of_rows(variable);
    memcpy(box.shape, box.count, sizeof box.shape);
    box.shape[0] = WEIR_JOINED;
    copier->bytes += count * size;
    progress_bytes(variable->bytes);
    TRY(copy_description(copier, variable));
    for (uint64_t row = 0; row == 0 || row < count; row += BLOCK_ROWS) {
        box.count[0] = MIN(count - row, BLOCK_ROWS);
        TRY(weir_write(copier->writer, variable->name, variable->type, &box,
                       sorting->out.data + row * size));
    }
    return WEIR_OK;
}

static weir_status_t check_key(const pipeline_t *pipeline, const weir_variable_t *key)
{
    uint64_t columns = row_bytes(key) / weir_type_size(key->type);
    if (columns == 0 || key->ndim > 2 || is_text(key->type) || is_complex(key->type))
        return weir_fail(WEIR_INVALID,
                         "--sort needs a list or a table of real numbers, but %s is %s %s",
                         key->name, weir_type_name(key->type), shape_text(key).s);
    if (pipeline->sort_column == WEIR_UNSET ? columns > 1 : pipeline->sort_column >= columns)
        return weir_fail(WEIR_INVALID, "--sort needs a column of %s, from %s:0 to %s:%" PRIu64,
                         key->name, key->name, key->name, columns - 1);
    return WEIR_OK;
}

static weir_status_t sort_all(const pipeline_t *pipeline, sorting_t *sorting)
{
    copier_t *copier = sorting->copier;
    const weir_step_t *step = weir_current_step(copier->reader);
    const weir_variable_t *key;
    TRY(weir_find_variable(copier->reader, pipeline->sort_key, &key));
    TRY(check_key(pipeline, key));
    sorting->rows = key->bytes / MAX(row_bytes(key), 1);
    sorting->first = team_share(sorting->rows, team.rank);
    sorting->count = team_share(sorting->rows, team.rank + 1) - sorting->first;
    uint64_t column = pipeline->sort_column == WEIR_UNSET ? 0 : pipeline->sort_column;
    TRY(team_agree(make_tickets(sorting, key, column)));
    TRY(settle_order(sorting));
    for (size_t i = 0; i < step->variable_count; i++) {
        const weir_variable_t *variable = step->variables[i];
        if (copier_wants(copier, variable->name))
            TRY(team_agree(has_the_rows(sorting, variable)
                               ? sort_variable(sorting, variable)
                               : parts_copy(pipeline, copier, variable)));
    }
    return WEIR_OK;
}

weir_status_t sort_step(const pipeline_t *pipeline, copier_t *copier)
{
    sorting_t sorting = {.copier = copier,
                         .counts = must(calloc((size_t)team.ranks, sizeof(uint64_t)))};
    weir_status_t status = sort_all(pipeline, &sorting);
    free(sorting.counts);
    weir_buffer_free(&sorting.leaving);
    weir_buffer_free(&sorting.arrived);
    weir_buffer_free(&sorting.in);
    weir_buffer_free(&sorting.out);
    return status;
}
