#include "overlay/pier.h"

#include <errno.h>
#include <stdlib.h>

enum { LARGEST_INLINE = 128 << 10, RECORD_RETURN = 0 /* of a loan, by its number */ };

typedef struct loan {
    parcel_t *parcel;
    size_t key_offset; /* in the outbox, until it has a region */
    weir_region_t *region;
} loan_t;

/* A record that is being fetched, or is behind one that is. */
typedef struct arrival {
    record_t record;
    pier_t *pier;
    weir_region_key_t key;
    weir_request_t *fetch;
    bool is_whole;
} arrival_t;

struct pier {
    link_t link;
    lane_t *lane;
    LIST_ENTRY(pier) in_lane;
    TAILQ_ENTRY(pier) in_due;
    bool is_due;
    bool is_closed; /* the machine has forgotten it */
    char *address;  /* until it is dialled */
    weir_connection_t *connection;
    weir_buffer_t outbox;
    ARRAY_OF(loan_t) loans;
    queue_t arrivals;
};

static void make_due(pier_t *pier)
{
    if (!pier->is_due)
        TAILQ_INSERT_TAIL(&pier->lane->due, pier, in_due);
    pier->is_due = true;
}

static void lend(pier_t *pier, const record_t *record)
{
    record_t kept;
    if (!record_keep(record, &kept) ||
        !ARRAY_PUSH(pier->loans,
                    (loan_t){.parcel = kept.parcel, .key_offset = pier->outbox.size})) {
        parcel_release(kept.parcel);
        pier->outbox.failed = true;
    }
    weir_buffer_u64(&pier->outbox, 0);
}

static void pier_send(link_t *link, const record_t *record)
{
    pier_t *pier = (pier_t *)link;
    record_encode_head(record, &pier->outbox);
    if (record->body.size > LARGEST_INLINE)
        lend(pier, record);
    else
        buffer_append(&pier->outbox, record->body);
    pier->lane->unsent += record->body.size + 16;
    make_due(pier);
}

static void pier_close(link_t *link)
{
    ((pier_t *)link)->is_closed = true;
    make_due((pier_t *)link);
}

static pier_t *pier_make(lane_t *lane)
{
    pier_t *pier = calloc(1, sizeof *pier);
    if (pier) {
        *pier = (pier_t){.link = {.send = pier_send, .close = pier_close}, .lane = lane};
        LIST_INSERT_HEAD(&lane->piers, pier, in_lane);
    }
    return pier;
}

static void arrival_free(void *item)
{
    arrival_t *arrival = item;
    weir_request_free(arrival->fetch);
    parcel_release(arrival->record.parcel);
    free(arrival);
}

static void loan_end(pier_t *pier, size_t position)
{
    loan_t *loan = &pier->loans.items[position];
    weir_region_free(loan->region);
    parcel_release(loan->parcel);
    *loan = pier->loans.items[--pier->loans.count];
}

static void pier_free(pier_t *pier)
{
    LIST_REMOVE(pier, in_lane);
    if (pier->is_due)
        TAILQ_REMOVE(&pier->lane->due, pier, in_due);
    queue_free(&pier->arrivals, arrival_free);
    while (pier->loans.count > 0)
        loan_end(pier, 0);
    weir_connection_close(pier->connection);
    weir_buffer_free(&pier->outbox);
    free(pier->loans.items);
    free(pier->address);
    free(pier);
}

link_t *pier_dial(lane_t *lane, const char *address)
{
    pier_t *pier = pier_make(lane);
    if (!pier)
        return NULL;
    make_due(pier);
    pier->address = strdup(address);
    pier->is_closed = !pier->address;
    return pier->address ? &pier->link : NULL;
}

static void pier_lose(pier_t *pier, loss_t loss, const char *reason)
{
    machine_t *machine = pier->lane->harbor->machine;
    if (machine && !pier->is_closed)
        machine->lose(machine, &pier->link, loss, reason);
    pier_free(pier);
}

/* ---- Receiving ---- */

static weir_status_t deliver(pier_t *pier, const record_t *record)
{
    machine_t *machine = pier->lane->harbor->machine;
    errno = 0;
    if (!machine || pier->is_closed || machine->receive(machine, &pier->link, record))
        return WEIR_OK;
    return errno == ENOMEM ? WEIR_NO_MEMORY : WEIR_CORRUPT;
}

static void break_off(pier_t *pier, weir_status_t status)
{
    if (status == WEIR_NO_MEMORY)
        pier_lose(pier, LOSS_STARVED, "out of memory");
    else
        pier_lose(pier, LOSS_CLOSED, "a peer broke the overlay's protocol");
}

static void fetched(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    arrival_t *arrival = context;
    pier_t *pier = arrival->pier;
    harbor_t *harbor = pier->lane->harbor;
    if (weir_connection_status(pier->connection) != WEIR_OK)
        return; /* its last event follows */
    harbor_lock(harbor);
    arrival->is_whole = true;
    pier_send(&pier->link, &(record_t){.kind = RECORD_RETURN, .number = arrival->key});
    while (status == WEIR_OK && (arrival = queue_at(&pier->arrivals, 0)) && arrival->is_whole) {
        status = deliver(pier, &arrival->record);
        arrival_free(queue_pop(&pier->arrivals));
    }
    if (status != WEIR_OK)
        break_off(pier, status);
    harbor_unlock(harbor);
}

static weir_status_t await(pier_t *pier, const record_t *record, weir_region_key_t key)
{
    arrival_t *arrival = malloc(sizeof *arrival);
    if (!arrival || !queue_push(&pier->arrivals, arrival)) {
        free(arrival);
        return WEIR_NO_MEMORY;
    }
    *arrival =
        (arrival_t){*record, pier, key, NULL, .is_whole = record->body.size <= LARGEST_INLINE};
    if (arrival->is_whole)
        return record_keep(record, &arrival->record) ? WEIR_OK : WEIR_NO_MEMORY;
    parcel_t *parcel = parcel_make(record->body.size);
    record_carry(&arrival->record, parcel);
    if (!parcel)
        return WEIR_NO_MEMORY;
    return weir_rma_read(pier->connection, &(weir_rma_piece_t){key, 0, parcel->data, parcel->size},
                         1, WEIR_REQUEST(.done = fetched, .context = arrival), &arrival->fetch);
}

static void loan_returned(pier_t *pier, weir_region_key_t key)
{
    for (size_t i = 0; i < pier->loans.count; i++)
        if (pier->loans.items[i].region && weir_region_key(pier->loans.items[i].region) == key)
            loan_end(pier, i);
    if (pier->is_closed)
        make_due(pier);
}

static weir_status_t receive(pier_t *pier, weir_bytes_t message)
{
    weir_cursor_t in = weir_cursor(message.data, message.size);
    while (in.left > 0) {
        record_t record;
        record_decode_head(&in, &record);
        bool is_lent = record.body.size > LARGEST_INLINE;
        weir_region_key_t key = is_lent ? weir_cursor_u64(&in) : 0;
        if (!is_lent)
            record.body.data = weir_cursor_raw(&in, record.body.size);
        if (in.failed || record.body.size >= 64 * GIB)
            return WEIR_CORRUPT;
        if (record.kind == RECORD_RETURN)
            loan_returned(pier, record.number);
        else if (is_lent || pier->arrivals.count > 0)
            TRY(await(pier, &record, key));
        else
            TRY(deliver(pier, &record));
    }
    return WEIR_OK;
}

static void handle(lane_t *lane, const weir_event_t *event)
{
    pier_t *pier = weir_connection_data(event->connection);
    if (event->kind == WEIR_EVENT_ACCEPTED) {
        pier = lane->harbor->machine ? pier_make(lane) : NULL;
        weir_connection_set_data(event->connection, pier);
        if (pier)
            pier->connection = event->connection;
        else
            weir_connection_abort(event->connection);
    } else if (event->kind == WEIR_EVENT_MESSAGE) {
        weir_status_t status = receive(pier, event->data);
        if (status != WEIR_OK)
            break_off(pier, status);
    } else if (pier && event->kind == WEIR_EVENT_CLOSED) {
        pier_lose(pier, LOSS_CLOSED, event->reason);
    } else if (pier && event->kind == WEIR_EVENT_LOST) {
        loss_t loss = strstr(event->reason, "silent") ? LOSS_SILENT : LOSS_BROKEN;
        bool starved = weir_connection_status(event->connection) == WEIR_NO_MEMORY;
        pier_lose(pier, starved ? LOSS_STARVED : loss, event->reason);
    }
}

void pier_event(const weir_event_t *event, void *context)
{
    lane_t *lane = context;
    if (!lane->harbor->is_open) {
        weir_connection_abort(event->connection);
        return;
    }
    harbor_lock(lane->harbor);
    handle(lane, event);
    harbor_unlock(lane->harbor);
}

/* ---- Sending ---- */

static weir_status_t register_loans(pier_t *pier)
{
    for (size_t i = 0; i < pier->loans.count; i++) {
        loan_t *loan = &pier->loans.items[i];
        if (loan->region)
            continue;
        TRY(weir_region_register(pier->lane->endpoint, loan->parcel->data, loan->parcel->size,
                                 WEIR_REMOTE_READ, &loan->region));
        weir_buffer_t key = {pier->outbox.data + loan->key_offset, 0, sizeof(uint64_t), false};
        weir_buffer_u64(&key, weir_region_key(loan->region));
    }
    return WEIR_OK;
}

static weir_status_t send_outbox(pier_t *pier)
{
    lane_t *lane = pier->lane;
    harbor_t *harbor = lane->harbor;
    TRY(weir_buffer_status(&pier->outbox));
    TRY(register_loans(pier));
    weir_buffer_t message = pier->outbox;
    pier->outbox = lane->message;
    if (harbor->has_senders)
        pthread_mutex_unlock(&harbor->mutex);
    weir_status_t status = weir_send(pier->connection, message.data, message.size);
    if (harbor->has_senders)
        pthread_mutex_lock(&harbor->mutex);
    weir_buffer_clear(&message);
    if (message.capacity > 2 * LARGEST_INLINE)
        weir_buffer_free(&message);
    lane->message = message;
    /* What a failed connection had received comes before its last event. */
    return weir_connection_status(pier->connection) == WEIR_OK ? status : WEIR_OK;
}

static weir_status_t serve(pier_t *pier)
{
    if (pier->address && !pier->is_closed) {
        TRY(weir_connect(pier->lane->endpoint, pier->address, NULL, WEIR_CONNECT(.data = pier),
                         &pier->connection, NULL));
        free(pier->address);
        pier->address = NULL;
    }
    return pier->connection && (pier->outbox.size > 0 || pier->outbox.failed) ? send_outbox(pier)
                                                                              : WEIR_OK;
}

void lane_serve(lane_t *lane)
{
    for (pier_t *pier; (pier = TAILQ_FIRST(&lane->due));) {
        TAILQ_REMOVE(&lane->due, pier, in_due);
        pier->is_due = false;
        weir_status_t status = serve(pier);
        if (status != WEIR_OK) {
            failure_t failure = {0};
            failure_keep(&failure, WEIR_IO);
            pier_lose(pier, status == WEIR_NO_MEMORY ? LOSS_STARVED : LOSS_BROKEN, failure.text);
        } else if (pier->is_closed && !pier->is_due && (pier->loans.count == 0 || pier->address)) {
            pier_free(pier);
        }
    }
    lane->unsent = 0;
}

bool lane_has_loans(const lane_t *lane)
{
    const pier_t *pier;
    LIST_FOREACH (pier, &lane->piers, in_lane)
        if (pier->loans.count > 0)
            return true;
    return false;
}

bool lane_has_unsent(const lane_t *lane)
{
    const pier_t *pier;
    LIST_FOREACH (pier, &lane->piers, in_lane)
        if (pier->link.owner && !pier->is_closed && pier->connection &&
            weir_connection_backlog(pier->connection) > 0)
            return true;
    return lane_has_loans(lane);
}

void lane_clear(lane_t *lane)
{
    for (pier_t *pier = LIST_FIRST(&lane->piers), *next; pier; pier = next) {
        next = LIST_NEXT(pier, in_lane);
        pier_free(pier);
    }
    weir_buffer_free(&lane->message);
}
