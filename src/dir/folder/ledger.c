#include "dir/folder/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "dir/answer.h"
#include "dir/path.h"

/* Of the first listing that does not sort before `path`. */
static size_t position(const ledger_t *ledger, const char *path)
{
    BISECT(at, ledger->listings.count, strcmp(ledger->listings.items[at]->path, path) < 0);
    return at;
}

static listing_t *ledger_listing(const ledger_t *ledger, const char *path)
{
    size_t at = position(ledger, path);
    bool found = at < ledger->listings.count && strcmp(ledger->listings.items[at]->path, path) == 0;
    return found ? ledger->listings.items[at] : NULL;
}

/* The next listing at or below `top`, from *at, which starts as position(top). */
static const listing_t *next_within(const ledger_t *ledger, const char *top, size_t *at)
{
    while (*at < ledger->listings.count) {
        const listing_t *listing = ledger->listings.items[(*at)++];
        if (strncmp(listing->path, top, strlen(top)) != 0)
            break;
        if (dir_path_within(listing->path, top))
            return listing;
    }
    return NULL;
}

static const listing_t *delegation_over(const ledger_t *ledger, const char *path)
{
    char above[WEIR_DIR_PATH_MAX];
    memcpy(above, path, strlen(path) + 1);
    for (; *above; *strrchr(above, '/') = '\0') {
        const listing_t *listing = ledger_listing(ledger, above);
        if (listing && listing->delegated)
            return listing;
    }
    return NULL;
}

/* Of the first seat that does not sort before `name`. */
static size_t seat_position(const listing_t *listing, const char *name)
{
    BISECT(at, listing->seats.count,
           strcmp(listing->seats.items[at]->joined.request.name, name) < 0);
    return at;
}

static seat_t *seat_named(const listing_t *listing, const char *name)
{
    size_t at = seat_position(listing, name);
    seat_t *seat = at < listing->seats.count ? listing->seats.items[at] : NULL;
    return seat && strcmp(seat->joined.request.name, name) == 0 ? seat : NULL;
}

seat_t *ledger_seat(const ledger_t *ledger, const weir_keeper_request_t *request)
{
    const listing_t *listing = ledger_listing(ledger, request->path);
    seat_t *seat = listing ? seat_named(listing, request->name) : NULL;
    return seat && seat->incarnation == request->number ? seat : NULL;
}

uint64_t ledger_receipt(const ledger_t *ledger, uint64_t id)
{
    for (size_t i = 0; id && i < LEDGER_RECEIPTS; i++)
        if (ledger->receipts[i].id == id)
            return ledger->receipts[i].epoch;
    return 0;
}

bool ledger_allows(const ledger_t *ledger, const weir_keeper_request_t *request)
{
    const listing_t *listing = ledger_listing(ledger, request->path);
    if (request->verb == WEIR_KEEPER_RECLAIM)
        return listing && listing->delegated;
    if (delegation_over(ledger, request->path))
        return false;
    size_t at = position(ledger, request->path);
    switch (request->verb) {
    case WEIR_KEEPER_CREATE:
        return !listing;
    case WEIR_KEEPER_UPDATE:
        return listing && listing->epoch == request->number;
    case WEIR_KEEPER_REMOVE:
        return listing && !listing->seats.count;
    case WEIR_KEEPER_DELEGATE:
        return !next_within(ledger, request->path, &at);
    case WEIR_KEEPER_JOIN:
        return listing && !seat_named(listing, request->name);
    case WEIR_KEEPER_LEAVE:
        return ledger_seat(ledger, request);
    default:
        return false;
    }
}

static weir_status_t listing_add(ledger_t *ledger, const char *path, listing_t **added)
{
    size_t size = strlen(path) + 1;
    listing_t *listing = calloc(1, sizeof *listing + size);
    if (!listing || !ARRAY_RESERVE(ledger->listings, ledger->listings.count + 1)) {
        free(listing);
        return fail_memory();
    }
    memcpy(listing->path, path, size);
    size_t at = position(ledger, path);
    listing_t **place = &ledger->listings.items[at];
    memmove((void *)(place + 1), (void *)place, (ledger->listings.count++ - at) * sizeof(void *));
    *added = *place = listing;
    ledger->bytes += sizeof *listing + size;
    return WEIR_OK;
}

static void listing_free(listing_t *listing)
{
    for (size_t i = 0; i < listing->seats.count; i++)
        free(listing->seats.items[i]);
    free((void *)listing->seats.items);
    weir_buffer_free(&listing->value);
    free(listing);
}

static void listing_remove(ledger_t *ledger, listing_t *listing)
{
    size_t at = position(ledger, listing->path);
    listing_t **place = &ledger->listings.items[at];
    memmove((void *)place, (void *)(place + 1), (--ledger->listings.count - at) * sizeof(void *));
    ledger->bytes -= sizeof *listing + strlen(listing->path) + 1 + listing->value.size;
    listing_free(listing);
}

static weir_status_t listing_set(ledger_t *ledger, listing_t *listing, weir_bytes_t value)
{
    ledger->bytes = ledger->bytes - listing->value.size + value.size;
    weir_buffer_free(&listing->value);
    weir_buffer_raw(&listing->value, value.data, value.size);
    return weir_buffer_status(&listing->value);
}

static weir_status_t seat_add(ledger_t *ledger, listing_t *listing, uint64_t incarnation,
                              weir_bytes_t petition)
{
    seat_t *seat = calloc(1, sizeof *seat + petition.size);
    if (!seat || !ARRAY_RESERVE(listing->seats, listing->seats.count + 1)) {
        free(seat);
        return fail_memory();
    }
    seat->incarnation = incarnation;
    seat->size = petition.size;
    if (petition.size)
        memcpy(seat->bytes, petition.data, petition.size);
    weir_status_t status = petition_decode((weir_bytes_t){seat->bytes, seat->size}, &seat->joined);
    if (status != WEIR_OK) {
        free(seat);
        return status;
    }
    size_t at = seat_position(listing, seat->joined.request.name);
    seat_t **place = &listing->seats.items[at];
    memmove((void *)(place + 1), (void *)place, (listing->seats.count++ - at) * sizeof(void *));
    *place = seat;
    ledger->bytes += sizeof *seat + seat->size;
    return WEIR_OK;
}

static weir_status_t seat_join(ledger_t *ledger, listing_t *listing, const petition_t *petition)
{
    weir_buffer_t bytes = {0};
    petition_encode(&bytes, petition);
    weir_status_t status = weir_buffer_status(&bytes);
    if (status == WEIR_OK)
        status = seat_add(ledger, listing, listing->epoch, buffer_contents(&bytes));
    weir_buffer_free(&bytes);
    return status;
}

static void seat_remove(ledger_t *ledger, listing_t *listing, const char *name)
{
    size_t at = seat_position(listing, name);
    seat_t **place = &listing->seats.items[at];
    /* NOLINTNEXTLINE(*.NullDereference) */
    seat_t *seat = *place;
    memmove((void *)place, (void *)(place + 1), (--listing->seats.count - at) * sizeof(void *));
    ledger->bytes -= sizeof *seat + seat->size;
    free(seat);
}

weir_status_t ledger_apply(ledger_t *ledger, const petition_t *petition)
{
    const weir_keeper_request_t *request = &petition->request;
    listing_t *listing = ledger_listing(ledger, request->path);
    if (!listing)
        TRY(listing_add(ledger, request->path, &listing));
    listing->epoch = ++ledger->revision;
    ledger->receipts[listing->epoch % LEDGER_RECEIPTS] = (receipt_t){petition->id, listing->epoch};
    switch (request->verb) {
    case WEIR_KEEPER_REMOVE:
    case WEIR_KEEPER_RECLAIM:
        listing_remove(ledger, listing);
        return WEIR_OK;
    case WEIR_KEEPER_JOIN:
        return seat_join(ledger, listing, petition);
    case WEIR_KEEPER_LEAVE:
        seat_remove(ledger, listing, request->name);
        return WEIR_OK;
    default:
        listing->delegated = request->verb == WEIR_KEEPER_DELEGATE;
        return listing_set(ledger, listing, request->value);
    }
}

static void describe_subtree(const ledger_t *ledger, const char *top, weir_keeper_answer_t *answer)
{
    size_t at = position(ledger, top);
    for (const listing_t *listing; (listing = next_within(ledger, top, &at));) {
        weir_keeper_record_t item = {WEIR_KEEPER_ITEM, listing->path, listing->epoch,
                                     .count = listing->seats.count};
        if (listing->delegated)
            item.value = buffer_contents(&listing->value);
        answer_add(answer, &item);
    }
}

static void describe_entry(const listing_t *listing, weir_keeper_answer_t *answer)
{
    answer_add(answer, &(weir_keeper_record_t){WEIR_KEEPER_ENTRY, .number = listing->epoch,
                                               .value = buffer_contents(&listing->value)});
    for (size_t i = 0; i < listing->seats.count; i++) {
        const seat_t *seat = listing->seats.items[i];
        answer_add(answer,
                   &(weir_keeper_record_t){WEIR_KEEPER_MEMBER, seat->joined.request.name,
                                           seat->incarnation, .value = seat->joined.request.value});
    }
}

void ledger_describe(const ledger_t *ledger, const weir_keeper_request_t *request,
                     weir_keeper_answer_t *answer)
{
    const listing_t *delegation = delegation_over(ledger, request->path);
    const listing_t *listing = ledger_listing(ledger, request->path);
    if (delegation)
        answer_add(answer, &(weir_keeper_record_t){WEIR_KEEPER_REFERRAL,
                                                   .value = buffer_contents(&delegation->value)});
    else if (request->verb == WEIR_KEEPER_LIST)
        describe_subtree(ledger, request->path, answer);
    else if (listing)
        describe_entry(listing, answer);
}

void ledger_encode(const ledger_t *ledger, weir_buffer_t *out)
{
    weir_buffer_varint(out, ledger->revision);
    weir_buffer_varint(out, ledger->listings.count);
    for (size_t i = 0; i < ledger->listings.count; i++) {
        const listing_t *listing = ledger->listings.items[i];
        weir_buffer_text(out, listing->path);
        weir_buffer_varint(out, listing->epoch);
        weir_buffer_u8(out, listing->delegated);
        weir_buffer_bytes(out, listing->value.data, listing->value.size);
        weir_buffer_varint(out, listing->seats.count);
        for (size_t j = 0; j < listing->seats.count; j++) {
            const seat_t *seat = listing->seats.items[j];
            weir_buffer_varint(out, seat->incarnation);
            weir_buffer_bytes(out, seat->bytes, seat->size);
        }
    }
    for (size_t i = 0; i < LEDGER_RECEIPTS; i++) {
        if (ledger->receipts[i].id) {
            weir_buffer_u64(out, ledger->receipts[i].id);
            weir_buffer_varint(out, ledger->receipts[i].epoch);
        }
    }
}

static weir_status_t listing_decode(ledger_t *ledger, weir_cursor_t *in)
{
    listing_t *listing;
    const char *path = weir_cursor_text(in);
    if (!dir_path_is_clean(path) || position(ledger, path) < ledger->listings.count)
        return fail(WEIR_CORRUPT, "its snapshot has a path that is malformed or out of order");
    TRY(listing_add(ledger, path, &listing));
    listing->epoch = weir_cursor_varint(in);
    listing->delegated = weir_cursor_u8(in);
    TRY(listing_set(ledger, listing, weir_cursor_bytes(in)));
    for (size_t seats = weir_cursor_count(in, 2); seats; seats--) {
        uint64_t incarnation = weir_cursor_varint(in);
        TRY(seat_add(ledger, listing, incarnation, weir_cursor_bytes(in)));
    }
    if (listing->delegated && listing->seats.count)
        return fail(WEIR_CORRUPT, "its snapshot has members at a path that is delegated");
    return WEIR_OK;
}

weir_status_t ledger_decode(ledger_t *ledger, weir_bytes_t snapshot)
{
    weir_cursor_t in = weir_cursor(snapshot.data, snapshot.size);
    ledger->revision = weir_cursor_varint(&in);
    for (size_t count = weir_cursor_count(&in, 6); count && !in.failed; count--)
        TRY(listing_decode(ledger, &in));
    while (in.left && !in.failed) {
        receipt_t receipt = {.id = weir_cursor_u64(&in)};
        receipt.epoch = weir_cursor_varint(&in);
        ledger->receipts[receipt.epoch % LEDGER_RECEIPTS] = receipt;
    }
    return in.failed ? fail(WEIR_CORRUPT, "its snapshot is cut short") : WEIR_OK;
}

void ledger_free(ledger_t *ledger)
{
    for (size_t i = 0; i < ledger->listings.count; i++)
        listing_free(ledger->listings.items[i]);
    free((void *)ledger->listings.items);
}
