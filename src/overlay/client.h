/* A member behind a harbor, with calls that wait. */
#ifndef WEIR_OVERLAY_CLIENT_H
#define WEIR_OVERLAY_CLIENT_H

#include "overlay/folder.h"
#include "overlay/harbor.h"
#include "overlay/member/member.h"

/* The service of the daemons' agents. No program can name it. */
#define AGENT_SERVICE ""

struct weir_tree_service {
    member_t member;
    harbor_t *harbor;
    weir_contact_t contact;
    bool has_thread;
    bool is_polled;        /* by the program's own loop */
    uint64_t changes_seen; /* by that */
};

/* A weir_tree_stream_t is a subscription_t. */
static inline subscription_t *subscription_of(weir_tree_stream_t *stream)
{
    return (subscription_t *)stream;
}

static inline weir_tree_stream_t *own_stream(weir_tree_service_t *service)
{
    return (weir_tree_stream_t *)service->member.own;
}

typedef struct attaching {
    const char *service;
    weir_tree_role_t role;
    bool thread;
    weir_tree_service_t *attached; /* is set */
} attaching_t;

/* A contact_fn, for an attaching_t. */
weir_status_t client_attach_at(const weir_contact_t *contact, void *attaching);
/* Finds the daemon as weir_tree_attach() does, and sets *folder and *session. */
weir_status_t client_attach(const char **session, const weir_tree_options_t *options,
                            folder_t *folder, attaching_t *attaching);
/* Without waiting for anything but the last words to leave. */
void client_free(weir_tree_service_t *service);

/* Tries `attempt` under the lock, and again after each change, while it gives WEIR_BUSY. Fails with
 * WEIR_TIMEOUT and no text. */
weir_status_t client_persist(weir_tree_service_t *service, weir_status_t (*attempt)(void *context),
                             void *context, double timeout);

/* Waits until the buffers that nobody acknowledges have left this process. Then `only`, or
 * with NULL each subscription, owns up if it was passed over. */
weir_status_t client_end_flush(weir_tree_service_t *service, subscription_t *only, double deadline);

weir_status_t client_cast(weir_tree_stream_t *stream, casting_t *casting, double timeout);
weir_status_t tree_name_check(const char *what, const char *name);
weir_status_t tree_buffer_check(const void *data, size_t size);

#endif
