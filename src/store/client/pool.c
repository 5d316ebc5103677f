/* Opening and closing a handle, and following its pool's layout. */
#include "store/client/pool.h"

#include <math.h>
#include <stdio.h>

#include "store/server/server.h"

short_text_t pool_text(const weir_pool_t *pool)
{
    short_text_t text = {"the local pool"};
    if (pool->path)
        snprintf(text.s, sizeof text.s, "pool '%.150s'", pool->path);
    return text;
}

uint64_t pool_next_token(weir_pool_t *pool)
{
    HOLDING(pool->endpoint);
    return pool->client + 2 * ++pool->tokens;
}

/* ---- Placement ---- */

weir_status_t seat_check(int seat)
{
    return seat >= 0 && seat < WEIR_SEATS
               ? WEIR_OK
               : fail(WEIR_INVALID, "there is no seat %d; they are from 0 to %d", seat,
                      WEIR_SEATS - 1);
}

weir_status_t pool_shard(const weir_pool_t *pool, const order_t *order, uint16_t *shard)
{
    int seat = WEIR_ANY_SEAT;
    if (order->by_seat)
        seat = order->seat;
    else if (pool->seats)
        seat = pool->seats[0];
    else if (pool->options.place && order->type != ASK_LIST_ROWS)
        seat = pool->options.place(order->key.row, pool->options.place_context);
    if (seat != WEIR_ANY_SEAT)
        TRY(seat_check(seat));
    *shard = (uint16_t)shard_of(order->key.row, seat);
    return WEIR_OK;
}

link_t *pool_route(weir_pool_t *pool, uint16_t shard)
{
    if (pool->routes[shard])
        return pool->routes[shard];
    int primary = layout_primary(&pool->layout, shard);
    if (primary < 0)
        return NULL;
    return pool->routes[shard] =
               pool->path ? link_get(pool, pool->layout.members[primary].id, NULL) : pool->own;
}

/* ---- Following the directory ---- */

static void find_nearby(weir_pool_t *pool)
{
    pool->nearby = NULL;
    if (pool->layout.replicas != WEIR_EVERY_MEMBER)
        return;
    short_text_t self = process_text();
    const char *host = strrchr(self.s, ' ');
    size_t found = 0;
    for (size_t i = 0; i < pool->layout.count && host; i++) {
        const placed_t *placed = &pool->layout.members[i];
        const weir_dir_member_t *listed = roster_find(pool->entry, placed->id);
        applicant_t member;
        if (!placed->settled || !placed->wanted || !listed || !roster_decode(listed, &member))
            continue;
        const char *its_host = strrchr(member.name, ' ');
        /* Clients spread evenly over the members on their node. */
        if (its_host && strcmp(host, its_host) == 0 && (pool->client >> 1) % ++found == 0)
            pool->nearby = link_get(pool, placed->id, NULL);
    }
}

static bool is_persisted(const weir_dir_entry_t *entry)
{
    applicant_t senior;
    return entry->member_count > 0 && roster_decode(entry->members[0], &senior) &&
           senior.persistence;
}

/* One that was leaving has handed everything over, unless it is marked as dead. */
static bool has_died(const placed_t *member, const layout_t *next)
{
    for (size_t i = 0; i < next->count; i++)
        if (next->members[i].id == member->id)
            return next->members[i].dead;
    return member->wanted;
}

static void enter_epoch(weir_pool_t *pool, const layout_t *layout)
{
    /* The backend keeps a dead member's changes, but only a replica can tell a retry of them. */
    if (pool->layout.replicas == 1 && is_persisted(pool->entry))
        for (size_t i = 0; i < pool->layout.count; i++)
            if (has_died(&pool->layout.members[i], layout))
                ops_doubt(pool, pool->layout.members[i].id);
    pool->layout = *layout;
    memset(pool->routes, 0, sizeof pool->routes);
    find_nearby(pool);
    ops_resend(pool);
    TAILQ_EACH (link, &pool->links, node)
        if (!link->contact && layout_find(layout, link->id) < 0)
            link_free(link);
    if (pool->attached)
        links_attach(pool);
}

static void follow(const weir_dir_entry_t *entry, void *context)
{
    weir_pool_t *pool = context;
    if (entry && pool->entry && entry->epoch <= pool->entry->epoch)
        return;
    if (entry) {
        weir_dir_entry_release(pool->entry);
        pool->entry = weir_dir_entry_retain(entry);
        layout_t layout;
        pool->unusable.status = WEIR_OK;
        failure_keep(&pool->unusable, pool_layout_decode(&layout, entry->metadata));
        if (layout.epoch != pool->layout.epoch || layout.identity != pool->layout.identity)
            enter_epoch(pool, &layout);
    }
    pool->deserted = !entry || entry->member_count == 0;
    if (pool->deserted)
        ops_fail(pool, NULL, fail(WEIR_PEER_LOST, "no member is left"));
}

weir_status_t pool_refresh(weir_pool_t *pool)
{
    const weir_dir_entry_t *entry;
    TRY(weir_dir_fetch(pool->dir, pool->path, &entry));
    HOLDING(pool->endpoint);
    follow(entry, pool);
    weir_dir_entry_release(entry);
    return failure_raise(&pool->unusable);
}

static weir_status_t fail_unserved(const weir_pool_t *pool, weir_status_t status)
{
    return fail(status,
                "nobody serves it in the directory %s; start `weir serve --pool %s`, or set "
                "WEIR_DIRECTORY",
                weir_dir_location(pool->dir), pool->path);
}

/* The member that ends a wait may be gone a moment later: a directory that has just restarted
 * lists the dead at first. */
static weir_status_t await_member(weir_pool_t *pool)
{
    double deadline = clock_deadline(pool->options.wait);
    do {
        weir_status_t status = WEIR_OK;
        if (pool->options.wait != 0)
            status = weir_dir_wait(pool->dir, pool->path, 1, clock_left(deadline), NULL);
        if (status == WEIR_TIMEOUT)
            break;
        if (status == WEIR_OK)
            status = pool_refresh(pool);
        bool unserved = status == WEIR_NOT_FOUND || status == WEIR_PEER_LOST ||
                        (status == WEIR_OK && pool->deserted);
        if (!unserved)
            return status;
        weir_dir_entry_release(pool->entry); /* an erased directory counts its epochs afresh */
        pool->entry = NULL;
    } while (clock_now() < deadline);
    return fail_unserved(pool, WEIR_NOT_FOUND);
}

static weir_status_t find_pool(weir_pool_t *pool, const char *directory)
{
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.endpoint = pool->endpoint;
    options.timeout = pool->options.timeout;
    TRY(weir_dir_open(&pool->dir, directory, &options));
    TRY(await_member(pool));
    weir_dir_watch_t *watch; /* the directory frees it */
    return weir_dir_watch(pool->dir, pool->path, follow, pool, &watch);
}

/* ---- Opening and closing ---- */

static weir_status_t take_placement(weir_pool_t *pool)
{
    const weir_pool_options_t *options = &pool->options;
    size_t bucket_size = options->bucket ? strlen(options->bucket) : 0;
    if (bucket_size > WEIR_BUCKET_MAX)
        return fail(WEIR_INVALID, "the bucket's name has %zu bytes; the limit is %d", bucket_size,
                    WEIR_BUCKET_MAX);
    append_bytes(pool->bucket, (weir_bytes_t){options->bucket, bucket_size});
    pool->bucket_size = (uint8_t)bucket_size;
    if (options->seat_count == 0)
        return WEIR_OK;
    if (!options->seats || options->place)
        return fail(WEIR_INVALID, "with a seat_count, give seats and no place function");
    if (options->reference && options->seat_count > 1)
        return fail(WEIR_INVALID, "references cannot be multicast; name at most one seat");
    if (!(pool->seats = calloc(options->seat_count, sizeof *pool->seats)))
        return fail_memory();
    for (size_t i = 0; i < options->seat_count; i++) {
        TRY(seat_check(pool->seats[i] = options->seats[i]));
        for (size_t j = 0; j < i; j++)
            if (pool->seats[j] == pool->seats[i])
                return fail(WEIR_INVALID, "seat %d is named twice", pool->seats[i]);
    }
    return WEIR_OK;
}

static weir_status_t serve_own_values(weir_pool_t *pool)
{
    TRY(server_embed(&pool->server, pool->endpoint, pool->options.memory));
    weir_contact_t contact = {.secret = *weir_endpoint_secret(pool->endpoint)};
    snprintf(contact.address, sizeof contact.address, "%s", weir_endpoint_address(pool->endpoint));
    return (pool->own = link_get(pool, pool->client, &contact)) ? WEIR_OK : fail_memory();
}

static weir_status_t open_endpoint(weir_pool_t *pool)
{
    weir_pool_options_t *options = &pool->options;
    options->reference &= pool->path != NULL;
    weir_endpoint_options_t net = store_endpoint_options();
    net.transport = pool->path ? options->transport : "shm";
    net.listening = !pool->path || options->reference;
    net.listen = options->reference ? options->listen : NULL;
    net.timeout = options->timeout;
    TRY(weir_endpoint_open(&pool->endpoint, &net));
    HOLDING(pool->endpoint);
    TRY(weir_channel_open(pool->endpoint, CHANNEL_FROM_MEMBER, &reply_channel, pool));
    TRY(ops_open(pool));
    TRY(value_cache_open(pool));
    if (!pool->path)
        layout_of_sole_member(&pool->layout);
    return net.listening ? serve_own_values(pool) : WEIR_OK;
}

static weir_status_t start(weir_pool_t *pool, const char *path)
{
    if (path && !(pool->path = strdup(path)))
        return fail_memory();
    TRY(take_placement(pool));
    TRY(random_identity(&pool->client));
    TRY(tether_open(pool));
    TRY(open_endpoint(pool));
    return path ? find_pool(pool, pool->options.directory) : WEIR_OK;
}

weir_status_t weir_pool_open(weir_pool_t **opened, const char *path,
                             const weir_pool_options_t *options)
{
    *opened = NULL;
    weir_pool_options_t adopted = WEIR_POOL_OPTIONS_INIT;
    TRY(sized_adopt(&adopted, sizeof adopted, options, "WEIR_POOL_OPTIONS_INIT"));
    weir_pool_t *pool = calloc(1, sizeof *pool);
    if (!pool)
        return fail_memory();
    pool->options = adopted;
    TAILQ_INIT(&pool->links);
    weir_status_t status = start(pool, path);
    if (status == WEIR_OK) {
        *opened = pool;
        return WEIR_OK;
    }
    status_context(status, "cannot open %s", pool_text(pool).s);
    weir_pool_close(pool);
    return status;
}

static void stop(weir_pool_t *pool)
{
    HOLDING(pool->endpoint);
    pool->closing = true;
    ops_close(pool);
    value_cache_close(pool->cache);
    TAILQ_EACH (link, &pool->links, node) {
        link_notify(link, (ask_header_t){.type = ASK_GOODBYE});
        link_free(link);
    }
    if (pool->server)
        server_stop(pool->server);
}

void weir_pool_close(weir_pool_t *pool)
{
    const double for_goodbyes = 1;
    if (!pool)
        return;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    weir_dir_close(pool->dir);
    if (pool->endpoint)
        stop(pool);
    tether_cut(pool);
    weir_endpoint_close(pool->endpoint, for_goodbyes);
    if (pool->server)
        server_free(pool->server);
    weir_dir_entry_release(pool->entry);
    free(pool->seats);
    free(pool->path);
    free(pool);
    failure_raise(&earlier);
}

weir_endpoint_t *weir_pool_endpoint(const weir_pool_t *pool)
{
    return pool->endpoint;
}

uint64_t weir_pool_client(const weir_pool_t *pool)
{
    return pool->client;
}

weir_status_t weir_pool_defer(weir_pool_t *pool, double seconds)
{
    if (!pool->options.reference)
        return fail(WEIR_INVALID,
                    "%s has no gets to defer; open it with a path and with `reference`",
                    pool_text(pool).s);
    if (isnan(seconds))
        return fail(WEIR_INVALID, "the time for which to defer gets is not a number");
    HOLDING(pool->endpoint);
    return server_defer(pool->server, pool->client, seconds);
}

weir_status_t weir_pool_register(weir_pool_t *pool, const char *name, weir_operator_fn *run,
                                 void *context)
{
    if (pool->path)
        return fail(WEIR_INVALID, "%s is not local; register the operator with its servers",
                    pool_text(pool).s);
    return weir_server_register(pool->server, name, run, context);
}
