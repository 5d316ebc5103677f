/* A session's handle is a front end of the agents' service. */
#ifndef WEIR_OVERLAY_SESSION_H
#define WEIR_OVERLAY_SESSION_H

#include <stdlib.h>

#include "overlay/client.h"
#include "overlay/daemon/request.h"

struct weir_session {
    weir_tree_service_t *client;
    char name[SESSION_NAME_MAX + 1];
    folder_t folder;
    bool is_transient;
};

/* A contact_fn, for a weir_session_t. */
weir_status_t session_attach_at(const weir_contact_t *contact, void *context);

/* `filter` reduces the replies; with NULL they come one by one. With NULL `to`, all are asked. */
weir_status_t session_ask(weir_session_t *session, const weir_tree_set_t *to, outgoing_t request,
                          const char *filter, uint64_t *number);
/* The next message of an answer to question `first` or a later one. */
weir_status_t session_receive(weir_session_t *session, uint64_t first, double deadline,
                              const weir_tree_message_t **message);

/* weir_session_exec(), in any mode. */
weir_status_t session_run(weir_session_t *session, const weir_exec_options_t *options,
                          run_mode_t mode);

/* Has a daemon of another session on that host start one. */
weir_status_t via_launch(weir_session_t *via, const weir_survey_t *survey, const charter_t *charter,
                         double deadline, scratch_t *memory, acquaintance_t *started);

#endif
