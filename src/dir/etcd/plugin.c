/* The keeper's table: opening, leases and the wait for changes. */
#include <curl/curl.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "etcd.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

const weir_keeper_services_t *_Atomic weir;

static bool any_result(const json_t *result)
{
    return result;
}

/* Uses up `body`. */
static weir_status_t call(etcd_t *etcd, post_t post, json_t *body, json_t **reply)
{
    post.body = body;
    weir_status_t status = gateway_post(etcd, &post, reply);
    json_decref(body);
    return status;
}

/* It may be gone already. If this fails otherwise, it runs out. */
static weir_status_t lease_revoke(etcd_t *etcd, uint64_t lease, double deadline)
{
    JSON_OWNED *reply = NULL;
    weir_status_t status = call(etcd, (post_t){"lease/revoke", .deadline = deadline},
                                json_pack("{so}", "ID", number_write(lease)), &reply);
    return status == WEIR_DENIED ? WEIR_OK : status;
}

static weir_status_t join(etcd_t *etcd, const weir_keeper_request_t *request, double deadline,
                          weir_keeper_answer_t *answer)
{
    JSON_OWNED *grant = NULL;
    TRY(call(etcd, (post_t){"lease/grant", .deadline = deadline},
             json_pack("{so}", "TTL", number_write((uint64_t)ceil(request->seconds))), &grant));
    answer->token = number_read(grant, "ID");
    TRY(transact(etcd, request, answer->token, deadline, answer));
    return answer->applied ? WEIR_OK : lease_revoke(etcd, answer->token, deadline);
}

static weir_status_t renew(etcd_t *etcd, uint64_t lease, double deadline,
                           weir_keeper_answer_t *answer)
{
    JSON_OWNED *reply = NULL;
    TRY(call(etcd, (post_t){"lease/keepalive", .deadline = deadline, .ends = any_result},
             json_pack("{so}", "ID", number_write(lease)), &reply));
    answer->applied = (int64_t)number_read(reply, "TTL") > 0;
    return WEIR_OK;
}

static bool has_news(const json_t *result)
{
    return json_object_get(result, "events") || json_is_true(json_object_get(result, "canceled"));
}

static weir_status_t report_everything(etcd_t *etcd, double deadline, weir_keeper_answer_t *answer)
{
    JSON_OWNED *reply = NULL;
    TRY(call(etcd, (post_t){"kv/range", .deadline = deadline}, span_one(key_of(etcd, "", "", "")),
             &reply));
    answer->revision = revision_of(reply);
    weir->add(answer, &(weir_keeper_record_t){WEIR_KEEPER_CHANGED, .text = "/"});
    return WEIR_OK;
}

static weir_status_t await_changes(etcd_t *etcd, const weir_keeper_request_t *request,
                                   double deadline, weir_keeper_answer_t *answer)
{
    if (!request->number)
        return report_everything(etcd, deadline, answer);
    json_t *span = span_from(key_of(etcd, "", "", ""));
    json_object_set_new(span, "start_revision", number_write(request->number + 1));
    JSON_OWNED *news = NULL;
    TRY(call(etcd,
             (post_t){"watch", .deadline = deadline, .ends = has_news, .hold = request->seconds},
             json_pack("{so}", "create_request", span), &news));
    const json_t *events = json_object_get(news, "events");
    if (news && !events) /* etcd has compacted that revision away */
        return report_everything(etcd, deadline, answer);
    answer->revision = request->number;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *object = json_object_get(json_array_get(events, i), "kv");
        etcd_key_t key = key_read(etcd, object);
        key.s[strcspn(key.s, NAME_MARK)] = '\0';
        if (*key.s)
            weir->add(answer, &(weir_keeper_record_t){WEIR_KEEPER_CHANGED, .text = key.s});
        answer->revision = number_read(object, "mod_revision");
    }
    return WEIR_OK;
}

static weir_status_t etcd_ask(void *self, const weir_keeper_request_t *request, double timeout,
                              weir_keeper_answer_t *answer)
{
    double deadline = timeout < 0 ? INFINITY : time_now() + timeout;
    switch (request->verb) {
    case WEIR_KEEPER_JOIN:
        return join(self, request, deadline, answer);
    case WEIR_KEEPER_RENEW:
        return renew(self, request->number, deadline, answer);
    case WEIR_KEEPER_CHANGES:
        return await_changes(self, request, deadline, answer);
    case WEIR_KEEPER_LEAVE:
        TRY(lease_revoke(self, request->number, deadline));
        return transact(self, request, 0, deadline, answer);
    default:
        return transact(self, request, 0, deadline, answer);
    }
}

static bool is_server(const char *text)
{
    size_t host = *text == '[' ? 2 + strspn(text + 1, "0123456789abcdefABCDEF:.")
                               : strspn(text, HOST_CHARACTERS);
    if (!host || (*text == '[' && text[host - 1] != ']') || text[host] != ':')
        return false;
    const char *port = text + host + 1;
    long number = strtol(port, NULL, 10);
    return !port[strspn(port, "0123456789")] && number > 0 && number <= UINT16_MAX;
}

static weir_status_t take_servers(etcd_t *etcd, const char *place)
{
    for (const char *next = place;; next++) {
        next += strspn(next, " ");
        size_t length = strcspn(next, ", /");
        if (etcd->server_count == SERVERS_MAX)
            return weir->fail(WEIR_INVALID, "give at most %d servers", SERVERS_MAX);
        char *server = etcd->servers[etcd->server_count++];
        snprintf(server, SERVER_MAX, "%.*s", (int)length, next);
        next += length + strspn(next + length, " /");
        if (length >= SERVER_MAX || !is_server(server) || (*next && *next != ','))
            return weir->fail(WEIR_INVALID,
                              "expected etcd://HOST:PORT, with commas between servers");
        if (!*next)
            return WEIR_OK;
    }
}

static weir_status_t check_settings(const etcd_settings_t *settings)
{
    if (strlen(settings->prefix) >= PREFIX_MAX)
        return weir->fail(WEIR_INVALID, "prefix= has more than %d bytes", PREFIX_MAX - 1);
    if ((settings->cert && !settings->ca) || (settings->key && !settings->cert))
        return weir->fail(WEIR_INVALID, "key= needs cert=, and cert= needs ca=");
    const char *files[] = {settings->ca, settings->cert, settings->key};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (files[i] && access(files[i], R_OK) != 0)
            return weir->fail(WEIR_INVALID, "cannot read '%s': %s", files[i], strerror(errno));
    return WEIR_OK;
}

static weir_status_t etcd_open(void **self, const char *place, const void *settings,
                               const weir_dir_options_t *options)
{
    (void)options;
    etcd_t *etcd = *self = calloc(1, sizeof *etcd);
    if (!etcd)
        return weir->fail(WEIR_NO_MEMORY, "out of memory");
    etcd->settings = settings;
    pthread_mutex_init(&etcd->mutex, NULL);
    etcd->stop = eventfd(0, EFD_CLOEXEC);
    if (etcd->stop < 0)
        return weir->fail(WEIR_IO, "cannot make an eventfd: %s", strerror(errno));
    TRY(take_servers(etcd, place));
    return check_settings(settings);
}

static void etcd_stop(void *self)
{
    eventfd_write(((etcd_t *)self)->stop, 1);
}

static void etcd_close(void *self)
{
    etcd_t *etcd = self;
    gateway_free(etcd);
    if (etcd->stop >= 0)
        close(etcd->stop);
    pthread_mutex_destroy(&etcd->mutex);
    free(etcd);
}

#define SETTING(key, initial, help)                                                                \
    {                                                                                              \
#key, WEIR_OPTION_TEXT, WEIR_FOR_BOTH, offsetof(etcd_settings_t, key), initial, NULL, help \
    }

static const weir_option_t etcd_options[] = {
    SETTING(prefix, "/weir", "what the directory's keys begin with"),
    SETTING(ca, NULL, "use TLS, and trust the authority in this PEM file"),
    SETTING(cert, NULL, "the client's certificate, a PEM file"),
    SETTING(key, NULL, "its private key, if that is in another file"),
    {0},
};

static void start_libraries(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    json_object_seed(0);
}

const weir_keeper_t *weir_keeper_plugin(const weir_keeper_services_t *services)
{
    static const weir_keeper_t keeper = {
        .size = sizeof keeper,
        .options = etcd_options,
        .settings_size = sizeof(etcd_settings_t),
        .open = etcd_open,
        .ask = etcd_ask,
        .stop = etcd_stop,
        .close = etcd_close,
    };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libraries);
    weir = services;
    return &keeper;
}
