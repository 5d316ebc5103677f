/* Lists of rows. Shelves keep no order, so a list takes a scan of them all. The scan for a page
 * that continues a listing also keeps the names that follow it, as a stretch, which changes keep
 * true and from which anyone's later pages are answered. A stretch can be dropped at any time. */
#include "store/server/server.h"

enum {
    STRETCHES_MAX = 16, /* for a server; each new or dropped column is compared with them all */
    GROWTH = 32,        /* a stretch is up to so many times as long as what was used of the last */
    SCANS = 16,         /* and so long that this many cover all the rows */
    NAME_OVERHEAD = 32
};

static const double STRETCH_IDLE = 10;

/* Which rows a listing is of. */
typedef struct scope {
    member_t *member;
    size_t first, end; /* shards */
    weir_bytes_t bucket, prefix;
} scope_t;

/* Every row of a scope that is beyond `after` and no further than `last`. */
struct stretch {
    scope_t scope;
    weir_bytes_t after, last; /* `last` is NULL if there is no such bound */
    columns_t rows;           /* an item's column is a row's name, and its payload the count */
    uint64_t client;          /* for whom it was made */
    uint64_t used;            /* names that it has given */
    weir_timer_t *idle;
    TAILQ_ENTRY(stretch) node;
    char bytes[];
};

static bool is_within(weir_bytes_t name, weir_bytes_t after, weir_bytes_t last)
{
    return (!after.data || compare_names(name, after) > 0) &&
           (!last.data || compare_names(name, last) <= 0);
}

/* If so, sets *name to the row's without the bucket. */
static bool is_in_scope(const scope_t *scope, weir_bytes_t row, size_t bucket_size,
                        weir_bytes_t *name)
{
    *name = (weir_bytes_t){(const char *)row.data + bucket_size, row.size - bucket_size};
    return bucket_size == scope->bucket.size && has_prefix(row, scope->bucket) &&
           has_prefix(*name, scope->prefix);
}

static bool scopes_match(const scope_t *a, const scope_t *b)
{
    return a->member == b->member && a->first == b->first &&
           compare_names(a->bucket, b->bucket) == 0 && compare_names(a->prefix, b->prefix) == 0;
}

/* ---- Scanning ---- */

/* The first `limit` rows beyond `after`, among those seen so far. */
typedef struct selection {
    weir_bytes_t after;
    uint64_t limit;
    ARRAY_OF(weir_cell_t) cells;
    weir_bytes_t last; /* unless NULL: there are more, and the first lie no further than this */
} selection_t;

static void keep_first(selection_t *rows)
{
    if (rows->cells.count > 1)
        qsort(rows->cells.items, rows->cells.count, sizeof *rows->cells.items, cell_compare);
    if (rows->cells.count > rows->limit) {
        rows->cells.count = rows->limit;
        rows->last = rows->cells.items[rows->limit - 1].name;
    }
}

static bool scan_shelf(const scope_t *scope, const shelf_t *shelf, selection_t *rows)
{
    for (size_t slot = 0; slot < shelf->capacity; slot++) {
        const item_t *item = shelf_slot(shelf, slot);
        weir_bytes_t name;
        if (!item || !is_in_scope(scope, item_row(item), item->bucket_size, &name) ||
            !is_within(name, rows->after, rows->last))
            continue;
        row_name_t row = row_name(item_row(item), item->bucket_size);
        bool listed_by_its_value =
            item->kind == ITEM_COLUMNS && shelf_find(shelf, &row, (weir_bytes_t){0});
        if (!listed_by_its_value &&
            !ARRAY_PUSH(rows->cells, (weir_cell_t){name, shelf_columns(shelf, &row), NULL}))
            return false;
        if (rows->cells.count / 2 >= rows->limit)
            keep_first(rows);
    }
    return true;
}

static bool scan(const scope_t *scope, selection_t *rows)
{
    const shard_t *shards = scope->member->shards;
    for (size_t i = scope->first; i < scope->end; i++)
        if (shards[i].role == ROLE_PRIMARY && !scan_shelf(scope, &shards[i].shelf, rows))
            return false;
    keep_first(rows);
    return true;
}

static uint64_t scan_length(const scope_t *scope)
{
    const shard_t *shards = scope->member->shards;
    uint64_t items = 0;
    for (size_t i = scope->first; i < scope->end; i++)
        items += shards[i].role == ROLE_PRIMARY ? shards[i].shelf.count : 0;
    return items;
}

/* ---- Stretches ---- */

weir_status_t stretches_open(weir_server_t *server)
{
    return heap_open(&server->stretch_heap, server->endpoint,
                     MAX(server->heap.budget / 32, 4 * MIB));
}

/* The bytes of names with which one may start. */
static uint64_t stretch_share(const weir_server_t *server)
{
    return server->stretch_heap.budget / 4;
}

static bool stretches_fit(const weir_server_t *server)
{
    return server->stretch_count <= STRETCHES_MAX &&
           heap_in_use(&server->stretch_heap) <= server->stretch_heap.budget;
}

static void stretch_free(void *context)
{
    stretch_t *stretch = context;
    weir_server_t *server = stretch->scope.member->server;
    TAILQ_REMOVE(&server->stretches, stretch, node);
    server->stretch_count--;
    columns_free(&server->stretch_heap, &stretch->rows);
    weir_timer_free(stretch->idle);
    free(stretch);
}

void stretches_drop(member_t *member)
{
    TAILQ_EACH (stretch, &member->server->stretches, node)
        if (stretch->scope.member == member)
            stretch_free(stretch);
}

/* False if out of memory. */
static bool stretch_add(stretch_t *stretch, weir_bytes_t name, uint64_t columns)
{
    item_t *item = item_create(&stretch->scope.member->server->stretch_heap, &(row_name_t){0}, name,
                               ITEM_SMALL, sizeof columns);
    if (!item)
        return false;
    memcpy(item->payload, &columns, sizeof columns);
    columns_insert(&stretch->rows, item);
    return true;
}

void stretches_note(const job_t *job)
{
    member_t *member = job->session->member;
    weir_server_t *server = member->server;
    const row_name_t *row = &job->ask.row;
    size_t shard = job->ask.header.shard;
    TAILQ_EACH (stretch, &server->stretches, node) {
        const scope_t *scope = &stretch->scope;
        weir_bytes_t name;
        if (scope->member != member || shard < scope->first || shard >= scope->end ||
            !is_in_scope(scope, row->bytes, row->bucket_size, &name) ||
            !is_within(name, stretch->after, stretch->last))
            continue;
        item_free(&server->stretch_heap, columns_remove(&stretch->rows, name));
        uint64_t columns = shelf_columns(&job->shard->shelf, row);
        if (columns > 0 && !(stretch_add(stretch, name, columns) && stretches_fit(server)))
            stretch_free(stretch);
    }
}

static weir_bytes_t copy_to(char **room, weir_bytes_t bytes)
{
    weir_bytes_t copy = {bytes.data ? *room : NULL, bytes.size};
    *room = append_bytes(*room, bytes);
    return copy;
}

/* An empty one, or NULL if out of memory. */
static stretch_t *stretch_create(const scope_t *scope, weir_bytes_t after, weir_bytes_t last)
{
    weir_server_t *server = scope->member->server;
    stretch_t *stretch = calloc(1, sizeof *stretch + scope->bucket.size + scope->prefix.size +
                                       after.size + last.size);
    if (!stretch ||
        weir_timer_create(server->endpoint, stretch_free, stretch, &stretch->idle) != WEIR_OK) {
        free(stretch);
        return NULL;
    }
    char *room = stretch->bytes;
    stretch->scope = *scope;
    stretch->scope.bucket = copy_to(&room, scope->bucket);
    stretch->scope.prefix = copy_to(&room, scope->prefix);
    stretch->after = copy_to(&room, after);
    stretch->last = copy_to(&room, last);
    weir_timer_set(stretch->idle, STRETCH_IDLE);
    TAILQ_INSERT_TAIL(&server->stretches, stretch, node);
    server->stretch_count++;
    return stretch;
}

/* Keeps as many of the rows as its share holds, in place of the least recently used. */
static void stretch_keep(const scope_t *scope, const selection_t *rows, uint64_t client)
{
    weir_server_t *server = scope->member->server;
    const weir_cell_t *cells = rows->cells.items;
    size_t count = 0;
    for (uint64_t bytes = 0; count < rows->cells.count && bytes < stretch_share(server); count++)
        bytes += NAME_OVERHEAD + cells[count].name.size;
    weir_bytes_t last = count > 0 && count < rows->cells.count ? cells[count - 1].name : rows->last;
    stretch_t *stretch = stretch_create(scope, rows->after, last);
    if (!stretch)
        return;
    stretch->client = client;
    for (size_t i = 0; i < count; i++) {
        if (!stretch_add(stretch, cells[i].name, cells[i].size)) {
            stretch_free(stretch);
            return;
        }
    }
    TAILQ_EACH (oldest, &server->stretches, node)
        if (!stretches_fit(server))
            stretch_free(oldest);
}

/* Appends the page to `out`, if the stretch has all of it. */
static bool stretch_answer(stretch_t *stretch, const weir_range_t *range, weir_buffer_t *out)
{
    if (compare_names(range->after, stretch->after) < 0)
        return false;
    size_t mark = out->size;
    uint64_t count = 0;
    weir_bytes_t name = range->after;
    for (const item_t *item;
         count < range->limit && (item = columns_seek(&stretch->rows, name, true)); count++) {
        name = item_column(item);
        cell_encode(out, name, *(const uint64_t *)item->payload, CELL_NO_VALUE, NULL);
    }
    if (count < range->limit && stretch->last.data) {
        out->size = mark;
        return false;
    }
    weir_server_t *server = stretch->scope.member->server;
    stretch->used += count;
    weir_timer_set(stretch->idle, STRETCH_IDLE);
    TAILQ_REMOVE(&server->stretches, stretch, node);
    TAILQ_INSERT_TAIL(&server->stretches, stretch, node);
    return true;
}

/* ---- Pages ---- */

/* Drops the stretch that the client has left, and says how far beyond its page the next goes. */
static uint64_t move_on(const scope_t *scope, uint64_t client, const weir_range_t *range)
{
    uint64_t limit = range->limit;
    weir_server_t *server = scope->member->server;
    uint64_t most = stretch_share(server) / NAME_OVERHEAD;
    uint64_t used = limit;
    TAILQ_EACH (stretch, &server->stretches, node) {
        if (stretch->client == client && scopes_match(&stretch->scope, scope) &&
            compare_names(stretch->after, range->after) <= 0) {
            used = MAX(used, stretch->used);
            stretch_free(stretch);
        }
    }
    if (limit >= most)
        return 0;
    return MIN(MIN(GROWTH * used, most - limit), limit + scan_length(scope) / SCANS);
}

bool listing_encode(const job_t *job, const weir_range_t *range)
{
    session_t *session = job->session;
    size_t shard = job->ask.header.shard;
    scope_t scope = {.member = session->member,
                     .first = shard < HASHED_SHARDS ? 0 : shard,
                     .end = shard < HASHED_SHARDS ? HASHED_SHARDS : shard + 1,
                     .bucket = {job->ask.row.bytes.data, job->ask.row.bucket_size},
                     .prefix = range->prefix};
    uint64_t ahead = 0;
    if (range->after.data) {
        TAILQ_EACH (stretch, &session->member->server->stretches, node)
            if (scopes_match(&stretch->scope, &scope) &&
                stretch_answer(stretch, range, &session->out))
                return true;
        ahead = move_on(&scope, session->id, range);
    }
    selection_t rows = {.after = range->after, .limit = range->limit + ahead};
    bool complete = scan(&scope, &rows);
    for (size_t i = 0; complete && i < MIN(rows.cells.count, range->limit); i++)
        cell_encode(&session->out, rows.cells.items[i].name, rows.cells.items[i].size,
                    CELL_NO_VALUE, NULL);
    if (complete && ahead > 0)
        stretch_keep(&scope, &rows, session->id);
    free(rows.cells.items);
    return complete;
}
