/* Requests and answers as bytes. A request has the same form in a call and in the journal. */
#ifndef WEIR_DIR_FOLDER_WIRE_H
#define WEIR_DIR_FOLDER_WIRE_H

#include <weir/keeper.h>

#define DIR_RPC "dir.1"

typedef struct petition {
    weir_keeper_request_t request;
    uint64_t id;            /* random, and the same in a retry; 0 for the host's own changes */
    weir_contact_t witness; /* for a join: an endpoint that lives as long as the member's process */
} petition_t;

void petition_encode(weir_buffer_t *out, const petition_t *petition);
/* The petition points into `bytes`. */
weir_status_t petition_decode(weir_bytes_t bytes, petition_t *petition);

void answer_encode(weir_buffer_t *out, const weir_keeper_answer_t *answer);
weir_status_t answer_decode(weir_bytes_t bytes, weir_keeper_answer_t *answer);

#endif
