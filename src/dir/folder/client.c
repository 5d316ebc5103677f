/* The state folder as a keeper: finds the host, and repeats a request until some host answers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weir/rpc.h>

#include "base/support.h"
#include "dir/folder/standby.h"
#include "dir/folder/term.h"
#include "dir/folder/wire.h"
#include "dir/keeper.h"

/* How long an answer may be overdue before the folder is searched for a later host. The pause
 * between searches then doubles, or a busy host's many clients would take the time that it needs.
 */
#define OVERDUE 0.2
#define LONGEST_PAUSE 2.0

/* How long a client waits for a host to appear: where there has never been one, where one is gone,
 * and where one that it used is gone. */
#define GRACE_UNUSED 0.3
#define GRACE_GONE 1.5
#define GRACE_LOST 3.0

/* The endpoint's lock guards this. */
typedef struct folder_client {
    const char *folder;
    weir_endpoint_t *endpoint;
    weir_endpoint_t *witness; /* opened for the first join */
    standby_t *standby;
    double longest_pause; /* short enough to find a new host well within a lease */
    bool stopped, served;
    weir_connection_t *connection;
    uint64_t term; /* of the connection */
} folder_client_t;

typedef struct attempt {
    folder_client_t *client;
    weir_bytes_t message;
    double hold; /* for which the host may keep the answer back */
    double deadline;
    weir_request_t *request;
    bool answered; /* the outcome is the host's last word */
    uint64_t term; /* that was tried */
} attempt_t;

static void hang_up(folder_client_t *client)
{
    weir_connection_abort(client->connection);
    client->connection = NULL;
}

static weir_status_t dial(folder_client_t *client)
{
    if (client->connection && weir_connection_status(client->connection) == WEIR_OK)
        return WEIR_OK;
    hang_up(client);
    weir_contact_t contact;
    TRY(term_latest(client->folder, "contact", &client->term));
    TRY(weir_contact_read(term_file(client->folder, client->term, "contact").s, &contact));
    return weir_connect(client->endpoint, contact.address, &contact.secret, NULL,
                        &client->connection, NULL);
}

static bool is_settled(void *context)
{
    const attempt_t *attempt = context;
    return attempt->client->stopped || (attempt->request && weir_request_done(attempt->request));
}

static weir_status_t await_answer(attempt_t *attempt)
{
    folder_client_t *client = attempt->client;
    for (double hold = attempt->hold, pause = OVERDUE;;
         hold = 0, pause = fmin(2 * pause, client->longest_pause)) {
        double until = fmin(attempt->deadline, clock_deadline(hold + pause));
        weir_status_t status =
            weir_endpoint_wait(client->endpoint, is_settled, attempt, clock_left(until));
        if (status == WEIR_OK)
            return client->stopped ? WEIR_CANCELLED : weir_request_status(attempt->request);
        attempt->answered = status != WEIR_TIMEOUT;
        if (attempt->answered || clock_now() >= attempt->deadline)
            return status;
        uint64_t latest;
        if (term_latest(client->folder, "contact", &latest) == WEIR_OK && latest != client->term)
            hang_up(client);
    }
}

static weir_status_t try_host(attempt_t *attempt, weir_keeper_answer_t *answer)
{
    folder_client_t *client = attempt->client;
    weir_status_t status = dial(client);
    attempt->term = client->term;
    TRY(status);
    weir_connection_t *connection = client->connection;
    TRY(weir_rpc_start(connection, DIR_RPC, attempt->message.data, attempt->message.size, NULL,
                       &attempt->request));
    weir_connection_retain(connection);
    status = await_answer(attempt);
    if (status == WEIR_OK) {
        attempt->answered = client->served = true;
        status = answer_decode(weir_request_result(attempt->request), answer);
    } else if (weir_request_done(attempt->request) && status != WEIR_PEER_LOST) {
        attempt->answered = weir_connection_status(connection) == WEIR_OK;
    } else if (status == WEIR_PEER_LOST && connection == client->connection) {
        hang_up(client);
    }
    weir_request_free(attempt->request);
    attempt->request = NULL;
    weir_connection_release(connection);
    return status;
}

static weir_status_t fail_unserved(const folder_client_t *client, weir_status_t status)
{
    if (status == WEIR_NOT_FOUND)
        return fail(WEIR_PEER_LOST,
                    "no `weir serve` is running for the directory %s; start one there, or set "
                    "WEIR_DIRECTORY to the folder or etcd that yours uses",
                    client->folder);
    if (status == WEIR_TIMEOUT)
        return fail(status,
                    "the host of the directory %s does not answer, and no other `weir "
                    "serve` has taken over",
                    client->folder);
    return status_context(status == WEIR_CANCELLED ? WEIR_PEER_LOST : status,
                          "cannot reach the host of the directory %s", client->folder);
}

static double grace(const folder_client_t *client, weir_status_t status)
{
    if (client->standby && status == WEIR_NOT_FOUND)
        return INFINITY;
    if (client->served)
        return GRACE_LOST;
    return client->term ? GRACE_GONE : GRACE_UNUSED;
}

static weir_status_t try_hosts(attempt_t *attempt, weir_keeper_answer_t *answer)
{
    folder_client_t *client = attempt->client;
    uint64_t failed_term = UINT64_MAX;
    double failed_at = 0;
    while (!client->stopped) {
        weir_status_t status = try_host(attempt, answer);
        if (attempt->answered)
            return status;
        if (attempt->term != failed_term) {
            failed_term = attempt->term;
            failed_at = clock_now();
        }
        double absence = clock_now() - failed_at;
        if (clock_now() >= attempt->deadline || absence > grace(client, status))
            return fail_unserved(client, status);
        weir_endpoint_wait(client->endpoint, is_settled, attempt, fmin(0.005 + absence / 4, 0.2));
    }
    return fail(WEIR_CANCELLED, "the directory is closing");
}

static weir_status_t name_witness(folder_client_t *client, weir_contact_t *contact)
{
    weir_endpoint_options_t options = quiet_endpoint_options();
    options.transport = "shm";
    options.listening = true;
    options.timeout = WEIR_FOREVER;
    if (!client->witness)
        TRY(weir_endpoint_open(&client->witness, &options));
    const char *address = weir_endpoint_address(client->witness);
    memcpy(contact->address, address, strlen(address) + 1);
    contact->secret = *weir_endpoint_secret(client->witness);
    return WEIR_OK;
}

static weir_status_t write_petition(folder_client_t *client, const weir_keeper_request_t *request,
                                    weir_buffer_t *message)
{
    petition_t petition = {.request = *request};
    TRY(io_random(&petition.id, sizeof petition.id));
    if (request->verb == WEIR_KEEPER_JOIN)
        TRY(name_witness(client, &petition.witness));
    petition_encode(message, &petition);
    return weir_buffer_status(message);
}

static weir_status_t folder_ask(void *self, const weir_keeper_request_t *request, double timeout,
                                weir_keeper_answer_t *answer)
{
    folder_client_t *client = self;
    weir_buffer_t message = {0};
    weir_endpoint_lock(client->endpoint);
    weir_status_t status = write_petition(client, request, &message);
    attempt_t attempt = {client, buffer_contents(&message),
                         .hold = request->verb == WEIR_KEEPER_CHANGES ? request->seconds : 0,
                         .deadline = clock_deadline(timeout)};
    if (status == WEIR_OK)
        status = try_hosts(&attempt, answer);
    weir_endpoint_unlock(client->endpoint);
    weir_buffer_free(&message);
    return status;
}

static bool folder_hosting(void *self)
{
    const folder_client_t *client = self;
    return client->standby && standby_hosting(client->standby);
}

static void folder_stop(void *self)
{
    folder_client_t *client = self;
    weir_endpoint_lock(client->endpoint);
    client->stopped = true;
    weir_endpoint_unlock(client->endpoint);
}

static void folder_close(void *self)
{
    folder_client_t *client = self;
    standby_close(client->standby);
    weir_endpoint_close(client->witness, 0);
    weir_endpoint_close(client->endpoint, 0);
    free(client);
}

static weir_status_t folder_open(void **self, const char *place, const void *settings,
                                 const weir_dir_options_t *options)
{
    (void)settings;
    folder_client_t *client = *self = calloc(1, sizeof *client);
    if (!client)
        return fail_memory();
    client->folder = place;
    client->longest_pause = fmax(OVERDUE, fmin(options->lease / 8, LONGEST_PAUSE));
    weir_endpoint_options_t quiet = quiet_endpoint_options();
    TRY(weir_endpoint_open(&client->endpoint, &quiet));
    return options->host ? standby_open(&client->standby, place, options, client->endpoint)
                         : WEIR_OK;
}

const weir_keeper_t folder_keeper = {
    .size = sizeof(weir_keeper_t),
    .open = folder_open,
    .ask = folder_ask,
    .hosting = folder_hosting,
    .stop = folder_stop,
    .close = folder_close,
};
