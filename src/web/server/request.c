#include "web/server/request.h"

#include <poll.h>
#include <unistd.h>

enum { SEND_BLOCK = 64 << 10 };

weir_status_t request_check_wanted(const request_t *request)
{
    struct pollfd client = {
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        POLLRDHUP, 0};
    if (site.stopping)
        return fail(WEIR_CANCELLED, "the server is stopping");
    return poll(&client, 1, 0) > 0 ? fail(WEIR_CANCELLED, "the client has gone") : WEIR_OK;
}

const char *request_header(const request_t *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *parameter(const request_t *request, const char *key)
{
    for (size_t i = 0; i < request->parameter_count; i++)
        if (strcmp(request->parameters[i].key, key) == 0)
            return request->parameters[i].value;
    return NULL;
}

weir_status_t parameter_required(const request_t *request, const char *key, const char **value)
{
    *value = parameter(request, key);
    return *value ? WEIR_OK : fail(WEIR_INVALID, "the parameter '%s' is missing", key);
}

weir_status_t parameter_count(const request_t *request, const char *key, uint64_t least,
                              uint64_t most, uint64_t *value)
{
    const char *text = parameter(request, key), *at = text;
    if (!text || (take_count(&at, value) && !*at && *value >= least && *value <= most))
        return WEIR_OK;
    return most == UINT64_MAX
               ? fail(WEIR_INVALID, "%s is a whole number from %" PRIu64 ", not '%.50s'", key,
                      least, text)
               : fail(WEIR_INVALID, "%s is a whole number from %" PRIu64 " to %" PRIu64, key, least,
                      most);
}

weir_status_t parameter_number(const request_t *request, const char *key, double *value)
{
    const char *text = parameter(request, key);
    if (!text)
        return WEIR_OK;
    char *end;
    *value = strtod(text, &end);
    return end > text && !*end && isfinite(*value)
               ? WEIR_OK
               : fail(WEIR_INVALID, "%s is a number, not '%.50s'", key, text);
}

weir_status_t parameter_switch(const request_t *request, const char *key, bool *value)
{
    const char *text = parameter(request, key);
    return text ? weir_option_parse(&(weir_option_t){key, .kind = WEIR_OPTION_SWITCH}, text, value)
                : WEIR_OK;
}

static weir_status_t reply(request_t *request, const char *media_type,
                           struct MHD_Response *response)
{
    request->response = response;
    if (!response)
        return fail_memory();
    MHD_add_response_header(response, "Content-Type", media_type);
    return WEIR_OK;
}

weir_status_t reply_text(request_t *request, const char *media_type, const char *text)
{
    return reply(
        request, media_type,
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
}

weir_status_t reply_json(request_t *request, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    weir_status_t status = text ? reply_text(request, "application/json", text) : fail_memory();
    free(text);
    return status;
}

weir_status_t reply_if(request_t *request, weir_status_t status, json_t *json)
{
    if (status == WEIR_OK)
        return reply_json(request, json);
    json_decref(json);
    return status;
}

weir_status_t reply_file(request_t *request, const char *media_type, int fd, uint64_t offset,
                         uint64_t size)
{
    struct MHD_Response *response = MHD_create_response_from_fd_at_offset64(size, fd, offset);
    if (!response)
        close(fd);
    return reply(request, media_type, response);
}

typedef struct outflow {
    producer_t producer;
    weir_status_t status;
    weir_buffer_t piece;
    size_t sent;
    portion_t budget;
} outflow_t;

static void produce(outflow_t *outflow, size_t least)
{
    while (outflow->status == WEIR_OK && outflow->piece.size < least) {
        outflow->status = outflow->producer.next(outflow->producer.state, &outflow->piece);
        if (outflow->piece.failed)
            outflow->status = fail_memory();
    }
}

static ssize_t send_more(void *context, uint64_t position, char *out, size_t room)
{
    outflow_t *outflow = context;
    (void)position;
    if (outflow->sent == outflow->piece.size) {
        weir_buffer_clear(&outflow->piece);
        outflow->sent = 0;
        produce(outflow, 1);
    }
    if (outflow->status != WEIR_OK && outflow->status != WEIR_END) {
        if (outflow->status != WEIR_CANCELLED)
            log_warning("an answer was broken off: %s", weir_last_error());
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t size = MIN(room, outflow->piece.size - outflow->sent);
    if (size == 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    memcpy(out, outflow->piece.data + outflow->sent, size);
    outflow->sent += size;
    return (ssize_t)size;
}

static void close_outflow(void *context)
{
    outflow_t *outflow = context;
    outflow->producer.close(outflow->producer.state,
                            outflow->status == WEIR_END ? WEIR_OK : outflow->status);
    weir_buffer_free(&outflow->piece);
    budget_set(&outflow->budget, 0);
    free(outflow);
}

weir_status_t reply_stream(request_t *request, const char *media_type, producer_t producer)
{
    outflow_t *outflow = calloc(1, sizeof *outflow);
    if (!outflow) {
        producer.close(producer.state, WEIR_NO_MEMORY);
        return fail_memory();
    }
    outflow->producer = producer;
    produce(outflow, producer.lead);
    outflow->budget = request->budget;
    request->budget.bytes = 0;
    budget_set(&outflow->budget, producer.budget);
    weir_status_t status = outflow->status;
    if (status == WEIR_OK || status == WEIR_END)
        status = reply(request, media_type,
                       MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SEND_BLOCK, send_more,
                                                         outflow, close_outflow));
    if (status != WEIR_OK)
        close_outflow(outflow);
    return status;
}

void reply_as_download(request_t *request, const char *name, const char *ending)
{
    path_t plain = path_of("%.100s%s%s", name, *ending ? "." : "", ending);
    for (char *at = plain.s; *at; at++) {
        char c = ascii_lower(*at);
        if (!(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9') &&
            !(at > plain.s && strchr(".-", c)))
            *at = '_';
    }
    MHD_add_response_header(request->response, "Content-Disposition",
                            path_of("attachment; filename=\"%s\"", plain.s).s);
}
