/* HTTP requests to the gateway. */
#include <curl/curl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "etcd.h"

/* Seconds: how long one of several servers gets, and how long all may go on refusing. */
#define SERVER_PATIENCE 2.0
#define REFUSAL_GRACE 2.0

enum { REPLY_MAX = 512 << 20, RETRY_MILLISECONDS = 50, GRPC_EXHAUSTED = 8 };

typedef struct line {
    struct line *next;
    CURLM *multi;
    CURL *easy;
    struct curl_slist *headers;
    char error[CURL_ERROR_SIZE];
} line_t;

typedef struct exchange {
    const post_t *post;
    const char *body;
    char *received;
    size_t size, capacity;
    bool streaming; /* a stream's first result has come */
    json_t *reply;
    bool unsent, hopeless; /* of a failure */
} exchange_t;

double time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void line_free(line_t *line)
{
    curl_easy_cleanup(line->easy);
    curl_multi_cleanup(line->multi);
    curl_slist_free_all(line->headers);
    free(line);
}

static line_t *line_take(etcd_t *etcd)
{
    pthread_mutex_lock(&etcd->mutex);
    line_t *line = etcd->idle;
    if (line)
        etcd->idle = line->next;
    pthread_mutex_unlock(&etcd->mutex);
    if (line || !(line = calloc(1, sizeof *line)))
        return line;
    line->multi = curl_multi_init();
    line->easy = curl_easy_init();
    /* A server that is cut off from its leader then refuses, and the next is tried. */
    line->headers = curl_slist_append(NULL, "Grpc-Metadata-hasleader: true");
    if (line->multi && line->easy && line->headers && curl_slist_append(line->headers, "Expect:"))
        return line;
    line_free(line);
    return NULL;
}

static void line_return(etcd_t *etcd, line_t *line)
{
    pthread_mutex_lock(&etcd->mutex);
    line->next = etcd->idle;
    etcd->idle = line;
    pthread_mutex_unlock(&etcd->mutex);
}

void gateway_free(etcd_t *etcd)
{
    while (etcd->idle)
        line_free(line_take(etcd));
}

/* A stream has one JSON object a line. */
static void take_results(exchange_t *exchange, size_t from)
{
    char *start = exchange->received;
    for (char *end;
         !exchange->reply && (end = memchr(start + from, '\n', exchange->size - from));) {
        size_t length = (size_t)(end - start) + 1;
        JSON_OWNED *message = json_loadb(start, length, 0, NULL);
        json_t *result = json_object_get(message, "result");
        if (!result)
            return;
        exchange->streaming = true;
        if (exchange->post->ends(result))
            exchange->reply = json_incref(result);
        exchange->size -= length;
        memmove(start, start + length, exchange->size);
        from = 0;
    }
}

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    exchange_t *exchange = context;
    size_t before = exchange->size;
    size_t needed = before + one * size;
    if (needed >= exchange->capacity) {
        char *grown = needed < REPLY_MAX ? realloc(exchange->received, 2 * needed + 1) : NULL;
        if (!grown)
            return 0;
        exchange->received = grown;
        exchange->capacity = 2 * needed + 1;
    }
    memcpy(exchange->received + before, data, size);
    exchange->size = needed;
    if (exchange->post->ends)
        take_results(exchange, before);
    return size;
}

static void prepare(const etcd_t *etcd, line_t *line, const char *server, exchange_t *exchange)
{
    const etcd_settings_t *settings = etcd->settings;
    char url[SERVER_MAX + 64];
    snprintf(url, sizeof url, "%s://%s/v3/%s", settings->ca ? "https" : "http", server,
             exchange->post->method);
    CURL *easy = line->easy;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* members' secrets pass through no $http_proxy */
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS,
                     etcd->server_count > 1 ? (long)(500 * SERVER_PATIENCE) : 0L);
    /* When a kept connection breaks, libcurl sends the request again unasked. */
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)exchange->post->once);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)exchange->post->once);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, line->headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, exchange->body);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, line->error);
    if (settings->ca) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, settings->ca);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(easy, CURLOPT_SSLCERT, settings->cert);
        curl_easy_setopt(easy, CURLOPT_SSLKEY, settings->key);
    }
    line->error[0] = '\0';
}

static CURLcode transfer(const etcd_t *etcd, line_t *line, exchange_t *exchange, double deadline)
{
    double hold_until = exchange->post->hold > 0 ? time_now() + exchange->post->hold : INFINITY;
    for (int running, left; curl_multi_perform(line->multi, &running) == CURLM_OK;) {
        const CURLMsg *done = curl_multi_info_read(line->multi, &left);
        if (done)
            return exchange->reply ? CURLE_OK : done->data.result;
        if (exchange->post->hold > 0 && exchange->reply)
            return CURLE_OK;
        double wait = fmin(deadline, exchange->streaming ? hold_until : INFINITY) - time_now();
        if (wait <= 0)
            return CURLE_OPERATION_TIMEDOUT;
        struct curl_waitfd stop = {etcd->stop, CURL_WAIT_POLLIN, 0};
        if (curl_multi_poll(line->multi, &stop, 1, (int)ceil(1000 * fmin(wait, 60)), NULL))
            break;
        if (stop.revents)
            return CURLE_ABORTED_BY_CALLBACK;
    }
    return CURLE_OUT_OF_MEMORY;
}

static weir_status_t fail_transfer(const etcd_t *etcd, line_t *line, const char *server,
                                   CURLcode code, exchange_t *exchange)
{
    long sent = 0;
    curl_easy_getinfo(line->easy, CURLINFO_REQUEST_SIZE, &sent);
    exchange->unsent = sent == 0;
    const char *cause = *line->error ? line->error : curl_easy_strerror(code);
    exchange->hopeless = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
                         code == CURLE_SSL_CACERT_BADFILE;
    if (exchange->hopeless)
        return weir->fail(WEIR_DENIED,
                          "TLS with etcd at %s failed (%s); check ca=, cert= and key=", server,
                          cause);
    if (code == CURLE_OPERATION_TIMEDOUT)
        return weir->fail(WEIR_TIMEOUT, "etcd at %s does not answer", server);
    const char *hint = etcd->settings->ca ? "; does it use TLS, and accept cert= and key=?"
                                          : "; if it uses TLS, give ca=";
    return weir->fail(WEIR_PEER_LOST, "cannot reach etcd at %s (%s)%s", server, cause,
                      code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ? ""
                                                                                          : hint);
}

static weir_status_t read_reply(line_t *line, const char *server, exchange_t *exchange)
{
    long http = 0;
    curl_easy_getinfo(line->easy, CURLINFO_RESPONSE_CODE, &http);
    JSON_OWNED *reply = json_loadb(exchange->received, exchange->size, 0, NULL);
    if (http == 200 && revision_of(reply)) {
        exchange->reply = json_incref(reply);
        return WEIR_OK;
    }
    json_t *error = json_object_get(reply, "error");
    const json_t *details = json_is_object(error) ? error : reply;
    const char *message = json_string_value(json_object_get(details, "message"));
    bool passing = exchange->streaming || (message && (http == 200 || http == 408 || http >= 500));
    exchange->hopeless = !passing;
    if (passing) {
        exchange->unsent = message && strcmp(message, "etcdserver: no leader") == 0;
        return weir->fail(WEIR_PEER_LOST, "etcd at %s cannot serve: %s", server,
                          message ? message : "it hung up");
    }
    if (!message)
        return weir->fail(WEIR_UNSUPPORTED,
                          "%s answers HTTP %ld, not as etcd's v3 gateway does; give the client "
                          "port of etcd 3.4 or later, and ca= if it uses TLS",
                          server, http);
    bool full = json_integer_value(json_object_get(details, "code")) == GRPC_EXHAUSTED;
    return weir->fail(full ? WEIR_FULL : WEIR_DENIED, "etcd at %s refuses: %s", server, message);
}

static weir_status_t try_server(etcd_t *etcd, line_t *line, const char *server,
                                exchange_t *exchange)
{
    const post_t *post = exchange->post;
    double deadline = post->deadline;
    if (etcd->server_count > 1 && !post->once)
        deadline = fmin(deadline, time_now() + post->hold + SERVER_PATIENCE);
    prepare(etcd, line, server, exchange);
    curl_multi_add_handle(line->multi, line->easy);
    CURLcode code = transfer(etcd, line, exchange, deadline);
    weir_status_t status = WEIR_OK;
    bool held = code == CURLE_OPERATION_TIMEDOUT && exchange->streaming;
    if (code == CURLE_OK && !exchange->reply)
        status = read_reply(line, server, exchange);
    else if (!exchange->reply && !held)
        status = fail_transfer(etcd, line, server, code, exchange);
    curl_multi_remove_handle(line->multi, line->easy);
    free(exchange->received);
    return status;
}

static weir_status_t try_servers(etcd_t *etcd, line_t *line, const post_t *post, const char *body,
                                 json_t **reply)
{
    double give_up = INFINITY;
    for (unsigned tries = 0;; tries++) {
        struct pollfd stop = {etcd->stop, POLLIN, 0};
        if (poll(&stop, 1, tries < etcd->server_count ? 0 : RETRY_MILLISECONDS) > 0)
            return weir->fail(WEIR_CANCELLED, "the directory is closing");
        unsigned server = etcd->current;
        exchange_t exchange = {.post = post, .body = body};
        weir_status_t status = try_server(etcd, line, etcd->servers[server], &exchange);
        *reply = exchange.reply;
        if (status == WEIR_OK || exchange.hopeless)
            return status;
        atomic_compare_exchange_strong(&etcd->current, &server, (server + 1) % etcd->server_count);
        if (tries + 1 == etcd->server_count)
            give_up = time_now() + REFUSAL_GRACE;
        if ((post->once && !exchange.unsent) || time_now() >= post->deadline ||
            (status == WEIR_PEER_LOST && time_now() >= give_up))
            return status;
    }
}

weir_status_t gateway_post(etcd_t *etcd, const post_t *post, json_t **reply)
{
    *reply = NULL;
    char *body = json_dumps(post->body, JSON_COMPACT);
    line_t *line = body ? line_take(etcd) : NULL;
    weir_status_t status = line ? try_servers(etcd, line, post, body, reply)
                                : weir->fail(WEIR_NO_MEMORY, "out of memory");
    if (line)
        line_return(etcd, line);
    free(body);
    return status;
}
