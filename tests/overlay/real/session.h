/* A session of real daemons, named "test", whose state is in the test's folder. */
#ifndef WEIR_TESTS_OVERLAY_SESSION_H
#define WEIR_TESTS_OVERLAY_SESSION_H

#include <weir/session.h>

#include "support/checks.h"

#define LONG 120.0 /* a wait that should not run out */

/* Afterwards no daemon is left, and none has had a sanitizer's report. */
#define SESSION_TEST(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, session_enter, session_leave)
int session_enter(void **state);
int session_leave(void **state);

/* `text` follows "[session]" and its name. */
weir_session_t *session_up(const char *text);
void session_down(void);
void await_daemons(void);

/* As it was when the session came up. */
const weir_daemon_info_t *daemon_at(unsigned domain, uint32_t rank);
/* Waits until it is dead. */
void kill_daemon(unsigned domain, uint32_t rank);
/* Waits until it has stopped. */
void stop_daemon(unsigned domain, uint32_t rank);

typedef struct end {
    weir_tree_service_t *service;
    weir_tree_stream_t *stream;
} end_t;

/* Attaches to the service "test", and subscribes to its stream "test". */
end_t join_stream(weir_tree_role_t role, const char *domain, int rank,
                  const weir_tree_graphs_t *graphs);

#endif
