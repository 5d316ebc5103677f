/* Between libweir and the tap plugin. Weir shows it each frame that crosses the wrapped transport,
 * and carries out its verdict. The plugin reads the protocol, so the two come from one release. */
#ifndef WEIR_NET_TAP_TABLE_H
#define WEIR_NET_TAP_TABLE_H

#include <weir/net.h>

typedef struct tap_session tap_session_t; /* of an endpoint */
typedef struct tap_line tap_line_t;       /* of a connection */

typedef struct tap_frame {
    const char *kind; /* "hello", "message", "read", "datagram"... */
    bool outgoing;
    unsigned channel;
    uint64_t size;
    weir_bytes_t body; /* empty for the data of RMA */
} tap_frame_t;

typedef enum tap_action { TAP_PASS, TAP_DELAY, TAP_DROP, TAP_CUT } tap_action_t;

typedef struct tap_verdict {
    tap_action_t action;
    double seconds; /* of a delay */
} tap_verdict_t;

typedef struct tap_host {
    weir_status_t (*fail)(weir_status_t status, const char *format, ...);
    /* Reads "key=value&key=value" into `settings`, which then point into `text`. */
    weir_status_t (*parse)(char *text, const weir_option_t *options, void *settings);
    const char *(*status_name)(weir_status_t status);
} tap_host_t;

typedef struct tap_table {
    const char *version; /* WEIR_VERSION */
    weir_status_t (*open)(const tap_host_t *host, const char *settings, tap_session_t **session);
    void (*close)(tap_session_t *session);
    /* NULL if out of memory. */
    tap_line_t *(*attach)(tap_session_t *session, const char *transport);
    void (*detach)(tap_line_t *line);
    tap_verdict_t (*judge)(tap_line_t *line, const tap_frame_t *frame);
} tap_table_t;

WEIR_API const tap_table_t *weir_tap_plugin(void);

#endif
