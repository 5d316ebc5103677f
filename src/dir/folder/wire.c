#include "dir/folder/wire.h"

#include <stdio.h>
#include <string.h>

#include "base/support.h"
#include "dir/path.h"

void petition_encode(weir_buffer_t *out, const petition_t *petition)
{
    const weir_keeper_request_t *request = &petition->request;
    weir_buffer_u8(out, (uint8_t)request->verb);
    weir_buffer_u64(out, petition->id);
    weir_buffer_text(out, request->path);
    weir_buffer_text(out, request->name ? request->name : "");
    weir_buffer_bytes(out, request->value.data, request->value.size);
    weir_buffer_varint(out, request->number);
    weir_buffer_f64(out, request->seconds);
    if (request->verb == WEIR_KEEPER_JOIN) {
        weir_buffer_text(out, petition->witness.address);
        weir_buffer_raw(out, &petition->witness.secret, sizeof(weir_secret_t));
    }
}

static bool is_sound(const weir_keeper_request_t *request)
{
    return request->verb >= WEIR_KEEPER_FETCH && request->verb <= WEIR_KEEPER_CHANGES &&
           dir_path_is_clean(request->path) && strlen(request->name) < WEIR_DIR_NAME_MAX &&
           request->value.size <= WEIR_DIR_METADATA_MAX && request->seconds >= 0 &&
           request->seconds < 1e6;
}

weir_status_t petition_decode(weir_bytes_t bytes, petition_t *petition)
{
    *petition = (petition_t){0};
    weir_keeper_request_t *request = &petition->request;
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    request->verb = (weir_keeper_verb_t)weir_cursor_u8(&in);
    petition->id = weir_cursor_u64(&in);
    request->path = weir_cursor_text(&in);
    request->name = weir_cursor_text(&in);
    request->value = weir_cursor_bytes(&in);
    request->number = weir_cursor_varint(&in);
    request->seconds = weir_cursor_f64(&in);
    if (request->verb == WEIR_KEEPER_JOIN) {
        snprintf(petition->witness.address, WEIR_ADDRESS_MAX, "%s", weir_cursor_text(&in));
        const void *secret = weir_cursor_raw(&in, sizeof(weir_secret_t));
        if (secret)
            memcpy(&petition->witness.secret, secret, sizeof(weir_secret_t));
    }
    if (in.failed || !is_sound(request))
        return fail(WEIR_CORRUPT, "a request to the directory is damaged");
    return WEIR_OK;
}

void answer_encode(weir_buffer_t *out, const weir_keeper_answer_t *answer)
{
    weir_buffer_u8(out, answer->applied);
    weir_buffer_varint(out, answer->revision);
    weir_buffer_varint(out, answer->epoch);
    weir_buffer_bytes(out, answer->records.data, answer->records.size);
}

weir_status_t answer_decode(weir_bytes_t bytes, weir_keeper_answer_t *answer)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    answer->applied = weir_cursor_u8(&in);
    answer->revision = weir_cursor_varint(&in);
    answer->token = answer->epoch = weir_cursor_varint(&in);
    weir_bytes_t records = weir_cursor_bytes(&in);
    if (in.failed)
        return fail(WEIR_CORRUPT, "an answer from the directory is damaged");
    weir_buffer_raw(&answer->records, records.data, records.size);
    return WEIR_OK;
}
