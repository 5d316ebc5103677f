/* Bringing a session up. This starts each domain's manager, and they start the rest. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "overlay/session/session.h"
#include "overlay/setup/setup.h"

typedef struct startup {
    weir_session_options_t options;
    weir_session_t *session;
    setup_t setup;
    weir_secret_t secret;
    uint64_t daemon_count;
    double deadline;
    acquaintance_t managers[MOST_DOMAINS];
    size_t manager_count;
    weir_session_t *via;
    const weir_survey_t *via_survey;
} startup_t;

weir_status_t weir_session_check(const char *file, weir_buffer_t *dot)
{
    setup_t setup;
    weir_status_t status = setup_read(file, &setup);
    if (status == WEIR_OK && dot) {
        setup_print_dot(&setup, dot);
        status = weir_buffer_status(dot);
    }
    setup_free(&setup);
    return status;
}

static weir_status_t await_greeting(startup_t *startup, weir_process_t *process, const char *host,
                                    acquaintance_t *manager)
{
    for (;;) {
        weir_exit_t exit = {0};
        weir_status_t status = weir_process_wait(process, 0, &exit);
        const char *greeting = greeting_find(weir_process_output(process));
        if (greeting)
            return greeting_read(greeting, &startup->setup.memory, manager);
        if (status != WEIR_TIMEOUT)
            return daemon_failed(process, exit, host);
        double left = clock_left(startup->deadline);
        if (left == 0) {
            weir_process_signal(process, SIGKILL);
            return fail(WEIR_TIMEOUT, "the daemon on %s has not started in time", host);
        }
        struct pollfd watch = {.fd = weir_process_descriptor(process), .events = POLLIN};
        poll(&watch, 1, left < 0 ? -1 : (int)MIN(left * 1e3 + 1, 1e6));
    }
}

static weir_status_t launch(startup_t *startup, const charter_t *charter, acquaintance_t *manager)
{
    if (startup->via)
        return via_launch(startup->via, startup->via_survey, charter, startup->deadline,
                          &startup->setup.memory, manager);
    const char *host = charter->places.items->host;
    weir_buffer_t bytes = {0};
    weir_process_t *process = NULL;
    charter_encode(charter, &bytes);
    weir_status_t status = weir_buffer_status(&bytes);
    if (status == WEIR_OK)
        status = daemon_launch(charter, host, buffer_contents(&bytes), &process);
    if (status == WEIR_OK)
        status = await_greeting(startup, process, host, manager);
    weir_process_free(process);
    weir_buffer_free(&bytes);
    return status;
}

static weir_status_t start_domain(startup_t *startup, size_t domain, charter_t *charter)
{
    TRY(setup_charter(&startup->setup, domain, 0, charter));
    if (domain == 0)
        startup->secret = charter->secret;
    charter->secret = startup->secret;
    charter->is_transient = startup->session->is_transient;
    charter->is_childless = startup->via;
    if (!charter->domain.program)
        charter->domain.program = startup->options.program ? startup->options.program : "weir";
    startup->daemon_count = charter->daemon_count;
    for (size_t i = 0; i < domain; i++)
        if (!ARRAY_PUSH(charter->heirs, startup->managers[i]))
            return fail_memory();
    acquaintance_t *manager = &startup->managers[domain];
    *manager = (acquaintance_t){.domain = (uint32_t)domain};
    weir_status_t status = launch(startup, charter, manager);
    startup->manager_count += manager->address != NULL;
    return status;
}

static weir_status_t attach(startup_t *startup)
{
    failure_t failure = {0};
    for (size_t i = 0; i < startup->manager_count; i++) {
        weir_contact_t contact;
        TRY(contact_make(startup->managers[i].address, &startup->secret,
                         startup->setup.session.timeout, &contact));
        if (failure_keep(&failure, session_attach_at(&contact, startup->session)) == WEIR_OK)
            return WEIR_OK;
    }
    return status_context(failure_raise(&failure), "cannot reach a manager");
}

static weir_status_t look_for_trouble(startup_t *startup)
{
    const weir_survey_t *survey;
    TRY(weir_session_survey(startup->session, 4 * startup->setup.session.timeout, &survey));
    weir_status_t status = WEIR_OK;
    const char *awaited = NULL;
    for (size_t i = 0; i < survey->count && status == WEIR_OK; i++) {
        if (*survey->daemons[i]->trouble)
            status = fail(WEIR_PEER_LOST, "%s", survey->daemons[i]->trouble);
        awaited = *survey->daemons[i]->awaited ? survey->daemons[i]->awaited : awaited;
    }
    if (status == WEIR_OK && clock_left(startup->deadline) == 0)
        status = fail(WEIR_TIMEOUT, "only %zu of %llu daemons have joined in time%s%s",
                      survey->count, (unsigned long long)survey->planned,
                      awaited ? "; one that has not is on " : "", awaited ? awaited : "");
    weir_survey_free(survey);
    return status;
}

static weir_status_t await_daemons(startup_t *startup)
{
    /* Each look hears from every daemon. */
    double between_looks = 0.25 + (double)startup->daemon_count * 2e-5;
    for (;;) {
        weir_status_t status =
            weir_tree_members(startup->session->client, startup->daemon_count, between_looks, NULL);
        if (status != WEIR_TIMEOUT)
            return status;
        TRY(look_for_trouble(startup));
    }
}

static weir_status_t is_written(const weir_contact_t *contact, void *context)
{
    const weir_secret_t *secret = context;
    return memcmp(&contact->secret, secret, sizeof *secret) == 0 ? WEIR_OK : WEIR_NOT_FOUND;
}

/* On a host that sees no daemon's contact file, such as a login node, the heirs' stand in. */
static weir_status_t leave_contacts(startup_t *startup)
{
    weir_session_t *session = startup->session;
    if (folder_try(&session->folder, NULL, -1, is_written, &startup->secret) == WEIR_OK)
        return WEIR_OK;
    TRY(folder_make(&session->folder, startup->setup.session.group));
    const member_t *member = &session->client->member;
    weir_status_t status = WEIR_OK;
    harbor_lock(session->client->harbor);
    for (size_t i = 0; i < member->refuges.count && status == WEIR_OK; i++) {
        weir_contact_t contact = session->client->contact;
        if (i > 0)
            status =
                contact_make(member->refuges.items[i], &startup->secret, member->timeout, &contact);
        if (status == WEIR_OK)
            status = weir_contact_write(folder_file(&session->folder, ".far-%zu.contact", i).s,
                                        &contact, startup->setup.session.group);
    }
    harbor_unlock(session->client->harbor);
    return status;
}

static weir_status_t refuse_if_up(startup_t *startup)
{
    weir_session_t *session = startup->session;
    TRY(folder_find(startup->setup.session.state, session->name, &session->folder));
    attaching_t attaching = {.service = AGENT_SERVICE, .role = WEIR_TREE_FRONT};
    if (folder_try(&session->folder, NULL, -1, client_attach_at, &attaching) != WEIR_OK)
        return WEIR_OK;
    client_free(attaching.attached);
    return fail(WEIR_BUSY, "it is up already; `weir tree down` ends it");
}

static weir_status_t take_state(setup_t *setup, const char *state)
{
    if (!state || setup->session.state)
        return WEIR_OK;
    char *absolute = io_absolute_path(state);
    setup->session.state = absolute ? scratch_text(&setup->memory, absolute) : NULL;
    free(absolute);
    return setup->session.state ? WEIR_OK : fail_memory();
}

static weir_status_t prepare(startup_t *startup)
{
    const weir_session_options_t *options = &startup->options;
    weir_session_t *session = startup->session;
    session->is_transient = !options->file && !options->name;
    if (options->file && (options->name || options->leaves || options->fanout))
        return fail(WEIR_INVALID, "a session has a file, or a name and leaves, but not both");
    TRY(options->file ? setup_read(options->file, &startup->setup)
                      : setup_local(options->name ? options->name : "local", options->leaves,
                                    options->fanout ? options->fanout : 32, &startup->setup));
    TRY(take_state(&startup->setup, options->state));
    snprintf(session->name, sizeof session->name, "%s", startup->setup.session.name);
    startup->deadline = clock_deadline(options->timeout == 0 ? 60 : options->timeout);
    if (!options->via)
        return WEIR_OK;
    weir_tree_options_t place = WEIR_TREE_OPTIONS_INIT;
    place.state = options->state;
    TRY(weir_session_open(&startup->via, options->via, &place));
    return weir_session_survey(startup->via, clock_left(startup->deadline), &startup->via_survey);
}

static weir_status_t bring_up(startup_t *startup)
{
    if (!startup->session->is_transient)
        TRY(refuse_if_up(startup));
    for (size_t i = 0; i < startup->setup.domains.count; i++) {
        charter_t charter;
        weir_status_t status = start_domain(startup, i, &charter);
        charter_free(&charter);
        TRY(status);
    }
    TRY(attach(startup));
    TRY(await_daemons(startup));
    return startup->session->is_transient ? WEIR_OK : leave_contacts(startup);
}

weir_status_t weir_session_start(weir_session_t **session, const weir_session_options_t *options)
{
    *session = NULL;
    startup_t startup = {0};
    TRY(sized_adopt(&startup.options, sizeof startup.options, options, "WEIR_SESSION"));
    if (!(startup.session = calloc(1, sizeof *startup.session)))
        return fail_memory();
    failure_t failure = {0};
    if (failure_keep(&failure, prepare(&startup)) == WEIR_OK) {
        weir_status_t status = bring_up(&startup);
        failure_keep(&failure, status_context(status, "session '%s'", startup.session->name));
    }
    if (failure.status != WEIR_OK && startup.manager_count > 0 &&
        (startup.session->client || attach(&startup) == WEIR_OK))
        weir_session_stop(startup.session, startup.setup.session.timeout);
    if (failure.status == WEIR_OK)
        *session = startup.session;
    else
        weir_session_close(startup.session);
    weir_survey_free(startup.via_survey);
    weir_session_close(startup.via);
    setup_free(&startup.setup);
    return failure_raise(&failure);
}
