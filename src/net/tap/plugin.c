/* The tap plugin: its settings, and its log. docs/network/tap.md describes both. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "decode.h"
#include "schedule.h"

struct tap_session {
    const tap_host_t *host;
    const char *log;
    uint64_t bytes;
    schedule_t schedule;
    int output; /* -1 for none */
    uint64_t connections;
    char text[]; /* the settings point into it */
};

struct tap_line {
    tap_session_t *session;
    uint64_t number;
    const char *transport;
    uint64_t matched[2]; /* in, out */
    void *calls;
};

#define ROW(key, kind, field, initial, choices)                                                    \
    {                                                                                              \
        key, WEIR_OPTION_##kind, WEIR_FOR_BOTH, offsetof(tap_session_t, field), initial, choices,  \
            NULL                                                                                   \
    }

static const weir_option_t options[] = {
    ROW("log", TEXT, log, "stderr", NULL),
    ROW("bytes", COUNT, bytes, "0", NULL),
    ROW("match", TEXT, schedule.match, NULL, NULL),
    ROW("direction", CHOICE, schedule.direction, "both", "both|in|out"),
    ROW("after", COUNT, schedule.after, "0", NULL),
    ROW("faults", COUNT, schedule.faults, NULL, NULL),
    ROW("seed", COUNT, schedule.seed, "0", NULL),
    ROW("delay", SECONDS, schedule.delay, "0", NULL),
    ROW("delay_chance", TEXT, schedule.delay_chance, NULL, NULL),
    ROW("drop", TEXT, schedule.drop, "0", NULL),
    ROW("cut", TEXT, schedule.cut, "0", NULL),
    {0},
};

static weir_status_t open_log(tap_session_t *session)
{
    if (session->bytes > SHOWN_BYTES_MAX)
        return session->host->fail(WEIR_INVALID, "bytes is at most %d", SHOWN_BYTES_MAX);
    if (strcasecmp(session->log, "off") == 0)
        return WEIR_OK;
    session->output = strcasecmp(session->log, "stderr") == 0
                          ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(session->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (session->output < 0)
        return session->host->fail(WEIR_INVALID, "cannot write to log='%s': %m", session->log);
    return WEIR_OK;
}

static void tap_close(tap_session_t *session)
{
    if (session->output >= 0)
        close(session->output);
    free(session);
}

static weir_status_t tap_open(const tap_host_t *host, const char *settings, tap_session_t **opened)
{
    size_t size = strlen(settings) + 1;
    tap_session_t *session = calloc(1, sizeof *session + size);
    if (!session)
        return host->fail(WEIR_NO_MEMORY, "out of memory");
    session->host = host;
    session->output = -1;
    weir_status_t status = host->parse(memcpy(session->text, settings, size), options, session);
    if (status == WEIR_OK)
        status = schedule_prepare(&session->schedule, host);
    if (status == WEIR_OK)
        status = open_log(session);
    if (status == WEIR_OK)
        *opened = session;
    else
        tap_close(session);
    return status;
}

static tap_line_t *tap_attach(tap_session_t *session, const char *transport)
{
    tap_line_t *line = malloc(sizeof *line);
    if (line)
        *line = (tap_line_t){session, ++session->connections, transport, {0}, NULL};
    return line;
}

static void tap_detach(tap_line_t *line)
{
    tdestroy(line->calls, free);
    free(line);
}

static void print_line(const tap_line_t *line, const tap_frame_t *frame, const decoded_t *decoded,
                       tap_action_t action)
{
    static const char *const actions[] = {"", " DELAYED", " DROPPED", " CUT"};
    char shown[2 * SHOWN_BYTES_MAX + 1] = "";
    for (size_t i = 0; i < line->session->bytes && i < decoded->payload.size; i++)
        snprintf(shown + 2 * i, 3, "%02x", ((const unsigned char *)decoded->payload.data)[i]);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);

    char text[sizeof *decoded + sizeof shown + 256];
    int length =
        snprintf(text, sizeof text, "tap %lld.%06ld %.40s[%d] %.20s#%" PRIu64 " %c %s%s%s%s%s\n",
                 (long long)now.tv_sec, now.tv_nsec / 1000, program_invocation_short_name, getpid(),
                 line->transport, line->number, frame->outgoing ? '>' : '<', decoded->label,
                 decoded->details, *shown ? " bytes=" : "", shown, actions[action]);
    /* Names from peers must not be able to forge a line or drive the terminal. */
    for (int i = 0; i < length - 1; i++)
        if ((unsigned char)text[i] < ' ' || text[i] == 0x7f)
            text[i] = '?';
    /* One write, so that the lines of several processes do not mix. */
    while (write(line->session->output, text, (size_t)length) < 0 && errno == EINTR)
        continue;
}

static tap_verdict_t tap_judge(tap_line_t *line, const tap_frame_t *frame)
{
    tap_session_t *session = line->session;
    decoded_t decoded;
    decode(session->host, &line->calls, frame, &decoded);
    tap_verdict_t verdict = schedule_next(&session->schedule, line->number,
                                          &line->matched[frame->outgoing], frame, decoded.label);
    if (session->output >= 0)
        print_line(line, frame, &decoded, verdict.action);
    return verdict;
}

const tap_table_t *weir_tap_plugin(void)
{
    static const tap_table_t table = {WEIR_VERSION, tap_open,   tap_close,
                                      tap_attach,   tap_detach, tap_judge};
    return &table;
}
