/* Nonces and proofs are never shown. A frame is seen before Weir has checked its body. */
#include "decode.h"

#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

typedef struct decoder {
    const tap_host_t *host;
    void **calls;
    const tap_frame_t *frame;
    weir_bytes_t rest;
    decoded_t *out;
} decoder_t;

typedef struct call {
    uint64_t key; /* its id, and then a bit for its direction */
    char name[];
} call_t;

static WEIR_PRINTF(2, 3) void say(decoder_t *decoder, const char *format, ...)
{
    char *details = decoder->out->details;
    size_t used = strlen(details);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(details + used, sizeof decoder->out->details - used, format, arguments);
    va_end(arguments);
}

/* As many of the next `size` bytes as there are. */
static weir_bytes_t take(decoder_t *decoder, uint64_t size)
{
    weir_bytes_t taken = {decoder->rest.data, MIN(size, decoder->rest.size)};
    decoder->rest.data = (const char *)taken.data + taken.size;
    decoder->rest.size -= taken.size;
    return taken;
}

static uint64_t number(decoder_t *decoder, size_t size)
{
    uint64_t value = 0;
    weir_bytes_t bytes = take(decoder, size);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

static weir_bytes_t counted(decoder_t *decoder)
{
    uint64_t size = 0;
    for (uint64_t shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
        byte = number(decoder, 1);
        size |= (byte & 0x7f) << shift;
    }
    return take(decoder, size);
}

static void say_text(decoder_t *decoder, const char *key, weir_bytes_t text)
{
    say(decoder, " %s='%.*s'", key, (int)MIN(text.size, 300), (const char *)text.data);
}

static void say_outcome(decoder_t *decoder, uint64_t status)
{
    say(decoder, " status=%s", decoder->host->status_name((weir_status_t)status));
}

static void say_timeout(decoder_t *decoder)
{
    uint64_t bits = number(decoder, 8);
    double timeout;
    memcpy(&timeout, &bits, sizeof timeout);
    say(decoder, " timeout=%g", timeout);
}

static void decode_payload(decoder_t *decoder)
{
    say(decoder, " size=%zu", decoder->rest.size);
    decoder->out->payload = decoder->rest;
}

/* ---- RPC ---- */

static int compare_calls(const void *a, const void *b)
{
    uint64_t first = ((const call_t *)a)->key;
    uint64_t second = ((const call_t *)b)->key;
    return (first > second) - (first < second);
}

static void remember_call(decoder_t *decoder, uint64_t id, weir_bytes_t name)
{
    call_t *call = calloc(1, sizeof *call + name.size + 1);
    if (!call)
        return;
    call->key = id << 1 | decoder->frame->outgoing;
    memcpy(call->name, name.data, name.size);
    call_t **kept = tsearch(call, decoder->calls, compare_calls);
    if (!kept || *kept != call)
        free(call);
}

/* Returns the call, or NULL if it is not known. */
static call_t *label_by_call(decoder_t *decoder, const char *kind, uint64_t key)
{
    call_t **found = tfind(&(call_t){key}, decoder->calls, compare_calls);
    snprintf(decoder->out->label, sizeof decoder->out->label, "%s:%s", kind,
             found ? (*found)->name : "");
    say(decoder, " id=%" PRIx64, key >> 1);
    return found ? *found : NULL;
}

static void decode_reply(decoder_t *decoder, uint64_t id, uint64_t status)
{
    call_t *call = label_by_call(decoder, "reply", id << 1 | !decoder->frame->outgoing);
    if (call)
        tdelete(call, decoder->calls, compare_calls);
    free(call);
    say_outcome(decoder, status);
    if (status == WEIR_OK)
        decode_payload(decoder);
    else
        say_text(decoder, "error", decoder->rest);
}

static void decode_rpc(decoder_t *decoder)
{
    enum { CALL = 1, NOTIFICATION = 2, REPLY = 3, TIMED_CALL = 4, CANCEL = 5 };
    uint64_t kind = number(decoder, 1);
    uint64_t detail = number(decoder, 1);
    uint64_t id = number(decoder, 6);
    if (kind == REPLY) {
        decode_reply(decoder, id, detail);
        return;
    }
    if (kind == CANCEL) {
        label_by_call(decoder, "cancel", id << 1 | decoder->frame->outgoing);
        say_outcome(decoder, detail);
        return;
    }
    weir_bytes_t name = take(decoder, detail);
    take(decoder, -detail % 8);
    snprintf(decoder->out->label, sizeof decoder->out->label, "%s:%.*s",
             kind == NOTIFICATION ? "notify" : "call", (int)name.size, (const char *)name.data);
    if (kind != NOTIFICATION) {
        remember_call(decoder, id, name);
        say(decoder, " id=%" PRIx64, id);
    }
    if (kind == TIMED_CALL)
        say_timeout(decoder);
    decode_payload(decoder);
}

static void decode_message(decoder_t *decoder)
{
    if (decoder->frame->channel == WEIR_CHANNEL_RPC) {
        decode_rpc(decoder);
        return;
    }
    if (decoder->frame->channel != WEIR_CHANNEL_EVENTS)
        say(decoder, " channel=%u", decoder->frame->channel);
    decode_payload(decoder);
}

/* ---- The handshake ---- */

static void decode_hello(decoder_t *decoder)
{
    take(decoder, 4);
    say(decoder, " version=%" PRIu64, number(decoder, 4));
    say(decoder, " listener=%016" PRIx64, number(decoder, 8));
}

static void decode_introduction(decoder_t *decoder)
{
    say_timeout(decoder);
    say(decoder, " message_limit=%" PRIu64, number(decoder, 8));
    take(decoder, 8);
    say_text(decoder, "from", counted(decoder));
    say(decoder, " greeting=%zu", counted(decoder).size);
}

static void decode_kind(decoder_t *decoder)
{
    bool unreliable = number(decoder, 1) == WEIR_UNRELIABLE;
    say(decoder, unreliable ? " unreliable" : " unordered");
    if (unreliable) {
        say(decoder, " port=%" PRIu64, number(decoder, 4));
        say(decoder, " largest=%" PRIu64, number(decoder, 4));
    }
}

static void decode_rejection(decoder_t *decoder)
{
    say_text(decoder, "reason", decoder->rest);
}

/* ---- RMA ---- */

static void decode_piece(decoder_t *decoder)
{
    say(decoder, " key=%" PRIx64, number(decoder, 8));
    say(decoder, " offset=%" PRIu64, number(decoder, 8));
    say(decoder, " size=%" PRIu64, number(decoder, 8));
}

static void decode_pieces(decoder_t *decoder)
{
    enum { PIECE = 24, SHOWN = 3 };
    say(decoder, " pieces=%zu", decoder->rest.size / PIECE);
    for (int i = 0; i < SHOWN && decoder->rest.size > 0; i++)
        decode_piece(decoder);
    if (decoder->rest.size > 0)
        say(decoder, " ...");
}

static void decode_fetch_add(decoder_t *decoder)
{
    decode_piece(decoder);
    say(decoder, " addend=%" PRIu64, number(decoder, 8));
}

static void decode_compare_swap(decoder_t *decoder)
{
    decode_piece(decoder);
    say(decoder, " expected=%" PRIu64, number(decoder, 8));
    say(decoder, " desired=%" PRIu64, number(decoder, 8));
}

static void decode_key(decoder_t *decoder)
{
    say(decoder, " key=%" PRIx64, number(decoder, 8));
}

static void decode_cancel(decoder_t *decoder)
{
    say(decoder, " operation=%" PRIu64, number(decoder, 8));
}

static void decode_done(decoder_t *decoder)
{
    uint64_t status = number(decoder, 1);
    uint64_t value = number(decoder, 8);
    say_outcome(decoder, status);
    if (status == WEIR_OK)
        say(decoder, " value=%" PRIu64, value);
    else
        say_text(decoder, "error", counted(decoder));
}

void decode(const tap_host_t *host, void **calls, const tap_frame_t *frame, decoded_t *decoded)
{
    static const struct {
        const char *kind;
        void (*decode)(decoder_t *decoder);
    } kinds[] = {
        {"message", decode_message},
        {"datagram", decode_payload},
        {"hello", decode_hello},
        {"connect", decode_introduction},
        {"accept", decode_introduction},
        {"kind", decode_kind},
        {"reject", decode_rejection},
        {"read", decode_pieces},
        {"write", decode_pieces},
        {"fetch-add", decode_fetch_add},
        {"compare-swap", decode_compare_swap},
        {"map", decode_key},
        {"window", decode_key},
        {"revoke", decode_key},
        {"cancel", decode_cancel},
        {"done", decode_done},
    };
    *decoded = (decoded_t){0};
    snprintf(decoded->label, sizeof decoded->label, "%s", frame->kind);
    decoder_t decoder = {host, calls, frame, frame->body, decoded};
    if (!decoder.rest.data)
        decoder.rest.data = "";
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kinds[i].kind, frame->kind) == 0) {
            kinds[i].decode(&decoder);
            return;
        }
    }
    if (frame->size > 0)
        say(&decoder, " size=%" PRIu64, frame->size);
}
