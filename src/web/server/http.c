#include "web/server/http.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "web/api/routes.h"
#include "web/server/bundle.h"

enum { MOST_CONNECTIONS = 256, IDLE_SECONDS = 30, BODY_BYTES = 1 << 20, HEADER_BYTES = 64 << 10 };

#define PAGE_POLICY                                                                                \
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; "           \
    "media-src 'self' blob: data:; font-src 'self' blob: data:; object-src 'none'; "               \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
/* A run's SVG, opened in a tab, must run no script as the viewer. */
#define DATA_POLICY "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"

static struct MHD_Daemon *server;

static bool is_for_api(const request_t *request)
{
    return after_prefix(request->url, "/api/");
}

/* ---- Guards ---- */

/* The port in a Host header that names loopback, "" if it has none, and otherwise NULL. Any port
 * passes, since ssh may forward another. */
static const char *loopback_port(const char *host)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        if (!*port)
            return port;
        if (*port++ == ':' && !port[strspn(port, "0123456789")] && strlen(port) <= 5)
            return port;
    }
    return NULL;
}

static weir_status_t check_sender(const request_t *request)
{
    const char *host = request_header(request, "Host"), *origin = request_header(request, "Origin");
    const char *fetcher = request_header(request, "Sec-Fetch-Site");
    if (!loopback_port(host))
        return fail(WEIR_DENIED, "the Host must be localhost or 127.0.0.1; from another machine, "
                                 "forward a port with ssh -L");
    if ((origin && strcasecmp(origin, path_of("http://%s", host).s) != 0) ||
        (fetcher && is_for_api(request) && !is_among(fetcher, "same-origin none")))
        return fail(WEIR_DENIED, "the request's Origin is another site");
    return WEIR_OK;
}

/* A browser sends a host's cookies to all its ports, so each server's has its own name. */
static path_t cookie_name(const request_t *request)
{
    return path_of("weir_token_%s", loopback_port(request_header(request, "Host")));
}

static const char *token_in_query(const request_t *request)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "token");
}

static weir_status_t admit(request_t *request)
{
    TRY(check_sender(request));
    const char *token = token_in_query(request), *header = request_header(request, "Authorization");
    if (!token && header && strncasecmp(header, "Bearer ", 7) == 0)
        token = header + 7 + strspn(header + 7, " ");
    if (!token)
        token = MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND,
                                            cookie_name(request).s);
    request->viewer = viewer_of(token);
    if (request->viewer.role != ROLE_NONE)
        return WEIR_OK;
    request->code = MHD_HTTP_UNAUTHORIZED;
    return fail(WEIR_DENIED, "%s; open the address that `weir web` printed, or ask for a new link",
                token ? "the token is wrong, revoked, or from an earlier start"
                      : "a token is needed");
}

/* ---- Routing ---- */

static enum MHD_Result note_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                      const char *value)
{
    request_t *request = context;
    (void)kind;
    if (!*key || strcmp(key, "token") == 0)
        return MHD_YES;
    if (request->parameter_count < MOST_PARAMETERS)
        request->parameters[request->parameter_count] = (struct parameter){key, value ? value : ""};
    request->parameter_count++;
    return MHD_YES;
}

static weir_status_t read_query(request_t *request, const route_t *route)
{
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, note_parameter, request);
    if (request->parameter_count > MOST_PARAMETERS)
        return fail(WEIR_FULL, "a request may have %d parameters", MOST_PARAMETERS);
    for (size_t i = 0; i < request->parameter_count; i++) {
        const char *key = request->parameters[i].key;
        if (!is_among(key, route->parameters) || key[strspn(key, "abcdefghijklmnopqrstuvwxyz")])
            return fail(WEIR_INVALID, "the parameter '%.50s' is unknown; this route has: %s", key,
                        *route->parameters ? route->parameters : "none");
        for (size_t j = 0; j < i && !is_among("...", route->parameters); j++)
            if (words_match(key, request->parameters[j].key))
                return fail(WEIR_INVALID, "the parameter '%s' is given twice", key);
    }
    return WEIR_OK;
}

static weir_status_t read_body(request_t *request)
{
    if (request->upload.failed)
        return fail(WEIR_FULL, "a request's body may take %s", size_text(BODY_BYTES).s);
    json_error_t error = {0};
    request->body = request->upload.size
                        ? json_loadb((char *)request->upload.data, request->upload.size, 0, &error)
                        : json_object();
    if (!request->body)
        return fail(WEIR_INVALID, "the body is not JSON, at line %d: %s", error.line, error.text);
    return json_is_object(request->body) ? WEIR_OK
                                         : fail(WEIR_INVALID, "the body must be a JSON object");
}

static weir_status_t serve(request_t *request)
{
    if (!is_for_api(request))
        return bundle_serve(request);
    const route_t *route;
    TRY(route_find(request, &route));
    if (request->viewer.role < route->role)
        return fail(WEIR_DENIED, route->role == ROLE_OWNER ? "only the owner may do that"
                                                           : "your token is read-only");
    TRY(read_query(request, route));
    TRY(read_body(request));
    TRY(budget_take(&request->budget, route->load));
    return route->handle(request);
}

static unsigned code_of(weir_status_t status)
{
    static const unsigned codes[WEIR_CANCELLED + 1] = {
        [WEIR_END] = 404,     [WEIR_TIMEOUT] = 503,   [WEIR_PEER_LOST] = 502,
        [WEIR_CORRUPT] = 422, [WEIR_NOT_FOUND] = 404, [WEIR_FULL] = 413,
        [WEIR_INVALID] = 400, [WEIR_BUSY] = 409,      [WEIR_UNSUPPORTED] = 422,
        [WEIR_DENIED] = 403};
    return status < COUNT_OF(codes) && codes[status] ? codes[status] : 500;
}

static void reply_failure(request_t *request, weir_status_t status)
{
    if (request->response)
        MHD_destroy_response(request->response);
    request->response = NULL;
    request->code = request->code ? request->code : code_of(status);
    if (is_for_api(request))
        (void)reply_json(request, OBJECT("error", error_json(), "status",
                                         json_string(weir_status_name(status))));
    else
        (void)reply_text(request, "text/plain; charset=utf-8",
                         path_of("Weir: %s.\n", weir_last_error()).s);
}

static enum MHD_Result send_reply(request_t *request)
{
    struct MHD_Response *response = request->response;
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Security-Policy",
                            is_for_api(request) ? DATA_POLICY : PAGE_POLICY);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Referrer-Policy", "same-origin");
    MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (request->code == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (request->viewer.role != ROLE_NONE && token_in_query(request))
        MHD_add_response_header(response, "Set-Cookie",
                                path_of("%s=%s; Path=/; HttpOnly; SameSite=Strict",
                                        cookie_name(request).s, token_in_query(request))
                                    .s);
    enum MHD_Result result =
        MHD_queue_response(request->connection, request->code ? request->code : 200, response);
    MHD_destroy_response(response);
    return result;
}

/* This is called for the headers, for each part of the body, and then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **kept)
{
    (void)context, (void)version;
    request_t *request = *kept;
    if (!request) {
        if (!(request = *kept = calloc(1, sizeof *request)))
            return MHD_NO;
        request->connection = connection;
        request->method = strcmp(method, "HEAD") == 0 ? "GET" : method;
        request->url = url;
        weir_status_t status = admit(request);
        if (status != WEIR_OK)
            reply_failure(request, status);
        return MHD_YES;
    }
    bool is_admitted = request->viewer.role != ROLE_NONE;
    if (*upload_size > 0) {
        request->upload.failed |= !is_admitted || request->upload.size + *upload_size > BODY_BYTES;
        weir_buffer_raw(&request->upload, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    weir_status_t status = is_admitted ? serve(request) : WEIR_OK;
    budget_set(&request->budget, 0);
    if (status != WEIR_OK)
        reply_failure(request, status);
    enum MHD_Result result = send_reply(request);
    request->response = NULL;
    return result;
}

static void on_end(void *context, struct MHD_Connection *connection, void **kept,
                   enum MHD_RequestTerminationCode why)
{
    (void)context, (void)connection, (void)why;
    request_t *request = *kept;
    if (!request)
        return;
    if (request->response)
        MHD_destroy_response(request->response);
    viewer_free(&request->viewer);
    json_decref(request->body);
    weir_buffer_free(&request->upload);
    free(request);
    *kept = NULL;
}

weir_status_t http_listen(uint16_t *port, int *listener)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, MOST_CONNECTIONS) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return fail_errno("cannot listen on port %u; try another --port", *port);
    *port = ntohs(address.sin_port);
    *listener = fd;
    return WEIR_OK;
}

weir_status_t http_start(int listener)
{
    server = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, NULL, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES, MHD_OPTION_NOTIFY_COMPLETED,
        on_end, NULL, MHD_OPTION_END);
    return server ? WEIR_OK : fail(WEIR_IO, "cannot start the HTTP server");
}

void http_stop(void)
{
    MHD_stop_daemon(server);
}
