/* What crosses a link. docs/formats/overlay.md gives the fields that each kind uses. */
#ifndef WEIR_OVERLAY_RECORD_H
#define WEIR_OVERLAY_RECORD_H

#include <stdalign.h>
#include <stdatomic.h>

#include "base/support.h"

enum { OVERLAY_VERSION = 1 };

/* Bytes that never change once they are shared. */
typedef struct parcel {
    atomic_uint references;
    size_t size;
    alignas(16) unsigned char data[];
} parcel_t;

/* Its bytes are unset. NULL if out of memory. */
parcel_t *parcel_make(size_t size);
parcel_t *parcel_copy(weir_bytes_t bytes);
/* These ignore NULL. */
parcel_t *parcel_retain(parcel_t *parcel);
void parcel_release(parcel_t *parcel);

static inline weir_bytes_t parcel_bytes(const parcel_t *parcel)
{
    return parcel ? (weir_bytes_t){parcel->data, parcel->size} : (weir_bytes_t){0};
}

enum {
    RECORD_JOIN = 1,
    RECORD_WELCOME,
    RECORD_REFUSAL,
    RECORD_ROSTER,
    RECORD_DOWN,
    RECORD_LETTER,
    RECORD_RECEIPT,
    /* The rest belong to a stream. */
    RECORD_CENSUS,
    RECORD_STATE,
    RECORD_DESIGN,
    RECORD_REJECTION,
    RECORD_CREDIT,
    RECORD_DATA,
    RECORD_WAVE,
    RECORD_TAKEN,
    RECORD_DONE,
    RECORD_CAST,
    RECORD_REPLY,
    RECORD_HOLD,
    RECORD_WITNESS
};

enum { JOIN_MEMBER = 1, JOIN_AGAIN = 2, JOIN_CLOSING = 4 };
enum { DATA_RESULT = 1 }; /* a root has finished with it, and it has not yet gone down */
enum { CAST_QUESTION = 1, CAST_PROBE = 2 };
enum { LETTER_STRAIGHT = 1 };

typedef struct record {
    uint8_t kind, flags;
    uint64_t stream, generation, from, to, tag, number;
    weir_bytes_t body;
    parcel_t *parcel; /* the body, if that can be kept without a copy; or NULL */
} record_t;

static inline void record_carry(record_t *record, parcel_t *parcel)
{
    record->body = parcel_bytes(parcel);
    record->parcel = parcel;
}

/* Makes a copy that holds a reference to its body. False if out of memory. */
bool record_keep(const record_t *record, record_t *kept);

/* All but the body's bytes. Decoding leaves body.data NULL. */
void record_encode_head(const record_t *record, weir_buffer_t *out);
void record_decode_head(weir_cursor_t *in, record_t *record);

static inline weir_cursor_t record_cursor(const record_t *record)
{
    return weir_cursor(record->body.data, record->body.size);
}

/* The stream "" is the service's own, to which every member subscribes. */
uint64_t stream_key(const char *service, const char *stream);

#endif
