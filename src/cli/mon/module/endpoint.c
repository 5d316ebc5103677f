#include "cli/mon/module/endpoint.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A stalled client keeps one document alive, for so long. */
enum { MOST_CLIENTS = 16, IDLE_SECONDS = 30 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct MHD_Daemon *server;
static struct MHD_Response *latest, *refusal;

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    (void)context, (void)version, (void)upload, (void)upload_size, (void)request;
    bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    pthread_mutex_lock(&lock);
    unsigned code = strcmp(url, "/metrics") != 0 ? MHD_HTTP_NOT_FOUND
                    : !reads                     ? MHD_HTTP_METHOD_NOT_ALLOWED
                    : !latest                    ? MHD_HTTP_SERVICE_UNAVAILABLE
                                                 : MHD_HTTP_OK;
    enum MHD_Result result =
        MHD_queue_response(connection, code, code == MHD_HTTP_OK ? latest : refusal);
    pthread_mutex_unlock(&lock);
    return result;
}

static bool start(int socket)
{
    static char text[] = "The metrics are at GET /metrics, once the hub has attached.\n";
    refusal = MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_PERSISTENT);
    server =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, NULL,
                         MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_LIMIT,
                         MOST_CLIENTS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    return server && refusal;
}

static void publish(char *text, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE);
    if (response)
        MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4");
    else
        free(text);
    pthread_mutex_lock(&lock);
    MHD_destroy_response(latest);
    latest = response;
    pthread_mutex_unlock(&lock);
}

static void stop(void)
{
    MHD_stop_daemon(server);
    MHD_destroy_response(latest);
    MHD_destroy_response(refusal);
}

const endpoint_module_t weir_endpoint_module = {start, publish, stop};
