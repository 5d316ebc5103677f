/* Attaching to a service, and what concerns the whole of it. */
#include "overlay/client.h"

#include <stdlib.h>

typedef struct watch {
    const member_t *member;
    uint64_t changes;
} watch_t;

static bool has_changed(void *context)
{
    const watch_t *watch = context;
    return watch->member->changes != watch->changes;
}

/* A wait serves the whole attachment, and so takes in what the program's poll() is to wake for. */
static void unlock_after_waiting(weir_tree_service_t *service)
{
    if (service->is_polled) {
        weir_endpoint_progress(harbor_endpoint(service->harbor, 0));
        if (service->member.changes != service->changes_seen)
            harbor_stir(service->harbor);
    }
    harbor_unlock(service->harbor);
}

weir_status_t client_persist(weir_tree_service_t *service, weir_status_t (*attempt)(void *context),
                             void *context, double timeout)
{
    harbor_lock(service->harbor);
    weir_status_t status = attempt(context);
    if (status == WEIR_OK) {
        harbor_unlock_unhurried(service->harbor);
        return WEIR_OK;
    }
    double deadline = clock_deadline(timeout);
    for (bool is_last = false; status == WEIR_BUSY && !is_last;) {
        watch_t watch = {&service->member, service->member.changes};
        double left = clock_left(deadline);
        is_last = harbor_wait(service->harbor, has_changed, &watch, left) != WEIR_OK || left == 0;
        status = attempt(context);
    }
    unlock_after_waiting(service);
    return status == WEIR_BUSY ? WEIR_TIMEOUT : status;
}

static weir_status_t all_own_up(const member_t *member)
{
    FOR_EACH_VALUE (subscription_t, subscription, member->subscriptions)
        TRY(subscription_own_up(subscription));
    return WEIR_OK;
}

weir_status_t client_end_flush(weir_tree_service_t *service, subscription_t *only, double deadline)
{
    harbor_lock(service->harbor);
    weir_status_t status = WEIR_OK;
    if (service->member.has_sent_data)
        status = harbor_drain(service->harbor, clock_left(deadline));
    service->member.has_sent_data = status != WEIR_OK;
    if (status == WEIR_OK)
        status = only ? subscription_own_up(only) : all_own_up(&service->member);
    unlock_after_waiting(service);
    return status == WEIR_TIMEOUT ? fail(status, "its daemon has not taken all that it sent")
                                  : status;
}

weir_status_t tree_name_check(const char *what, const char *name)
{
    if (!name || !*name || strlen(name) > WEIR_TREE_NAME_MAX || has_control_character(name))
        return fail(WEIR_INVALID, "a %s's name has from 1 to %d bytes, and no control character",
                    what, WEIR_TREE_NAME_MAX);
    return WEIR_OK;
}

weir_status_t tree_buffer_check(const void *data, size_t size)
{
    if (size > WEIR_TREE_BUFFER_MAX)
        return fail(WEIR_INVALID, "a buffer has at most %s, and this has %s",
                    size_text(WEIR_TREE_BUFFER_MAX).s, size_text(size).s);
    return data || size == 0 ? WEIR_OK : fail(WEIR_INVALID, "the buffer is NULL");
}

void client_free(weir_tree_service_t *service)
{
    const double for_last_words = 2;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    harbor_lock(service->harbor);
    double patience = service->member.seeker.parent ? for_last_words : 0;
    member_quit(&service->member);
    harbor_disown(service->harbor);
    harbor_unlock(service->harbor);
    harbor_close(service->harbor, patience);
    free(service);
    failure_raise(&earlier);
}

static weir_status_t is_counted(void *context)
{
    const member_t *member = context;
    return member->own ? subscription_confirm(member->own) : fail_memory();
}

weir_status_t client_attach_at(const weir_contact_t *contact, void *context)
{
    attaching_t *attaching = context;
    weir_tree_service_t *service = calloc(1, sizeof *service);
    if (!service)
        return fail_memory();
    service->contact = *contact;
    service->has_thread = attaching->thread;
    weir_endpoint_options_t lane = WEIR_ENDPOINT_OPTIONS_INIT;
    lane.secret = &contact->secret;
    lane.timeout = contact_timeout(contact);
    lane.listening = false;
    lane.thread = attaching->thread;
    lane.backlog_limit = 256 * MIB;
    lane.rings = 1;
    lane.spin = 0;
    weir_status_t status = harbor_open(
        &service->harbor, &(harbor_settings_t){&lane, 1, .machine = &service->member.machine,
                                               .settle = member_settle});
    if (status != WEIR_OK) {
        free(service);
        return status;
    }
    member_settings_t settings = {attaching->service, attaching->role, contact->address,
                                  lane.timeout, NULL};
    member_start(&service->member, &settings, harbor_driver(service->harbor));
    harbor_unlock(service->harbor);
    /* The root may be waiting out the loss of a daemon. */
    status = client_persist(service, is_counted, &service->member, 4 * lane.timeout + 10);
    if (status == WEIR_TIMEOUT)
        fail(WEIR_TIMEOUT, "its daemon answers, but the root of the overlay does not");
    if (status == WEIR_PEER_LOST && !service->member.has_id)
        status = WEIR_NOT_FOUND;
    if (status == WEIR_OK)
        attaching->attached = service;
    else
        client_free(service);
    return status;
}

/* A program that a daemon has started attaches there, if it can. */
static weir_status_t attach_at_home(const char *session, const folder_t *folder,
                                    attaching_t *attaching)
{
    const char *own_session = getenv("WEIR_TREE_SESSION");
    const char *domain = getenv("WEIR_TREE_DOMAIN");
    const char *rank = getenv("WEIR_LEAF");
    if (!own_session || !domain || !rank || strcmp(own_session, session) != 0)
        return WEIR_NOT_FOUND;
    return folder_try(folder, domain, strtoll(rank, NULL, 10), client_attach_at, attaching);
}

weir_status_t client_attach(const char **session, const weir_tree_options_t *given,
                            folder_t *folder, attaching_t *attaching)
{
    weir_tree_options_t options = WEIR_TREE_OPTIONS_INIT;
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_TREE_OPTIONS_INIT"));
    if (!*session && !(*session = getenv("WEIR_TREE_SESSION")))
        return fail(WEIR_INVALID, "no session is named, and $WEIR_TREE_SESSION is not set");
    TRY(folder_find(options.state, *session, folder));
    attaching->thread = options.thread;
    if (!options.domain && options.rank < 0 &&
        attach_at_home(*session, folder, attaching) == WEIR_OK)
        return WEIR_OK;
    return status_context(
        folder_try(folder, options.domain, options.rank, client_attach_at, attaching),
        "session '%s'", *session);
}

weir_status_t weir_tree_attach(weir_tree_service_t **service, const char *session, const char *name,
                               weir_tree_role_t role, const weir_tree_options_t *options)
{
    *service = NULL;
    TRY(tree_name_check("service", name));
    if (role != WEIR_TREE_BACK && role != WEIR_TREE_FRONT)
        return fail(WEIR_INVALID, "the role is WEIR_TREE_BACK or WEIR_TREE_FRONT");
    folder_t folder;
    attaching_t attaching = {.service = name, .role = role};
    TRY(client_attach(&session, options, &folder, &attaching));
    *service = attaching.attached;
    return WEIR_OK;
}

static weir_status_t is_all_flushed(void *context)
{
    member_t *member = context;
    weir_status_t status = mail_flush(member);
    FOR_EACH_VALUE (subscription_t, subscription, member->subscriptions) {
        weir_status_t its = subscription_flush(subscription);
        status = status == WEIR_OK || status == WEIR_BUSY ? its == WEIR_OK ? status : its : status;
    }
    return status;
}

weir_status_t weir_tree_detach(weir_tree_service_t *service, double timeout)
{
    if (!service)
        return WEIR_OK;
    double deadline = clock_deadline(timeout);
    weir_status_t status = client_persist(service, is_all_flushed, &service->member, timeout);
    if (status == WEIR_OK)
        status = client_end_flush(service, NULL, deadline);
    if (status == WEIR_TIMEOUT)
        fail(status, "service '%s': detached before all that it sent had been received",
             service->member.service);
    client_free(service);
    return status;
}

weir_tree_id_t weir_tree_self(const weir_tree_service_t *service)
{
    return service->member.id;
}

weir_status_t weir_tree_progress(weir_tree_service_t *service)
{
    harbor_lock(service->harbor);
    weir_endpoint_progress(harbor_endpoint(service->harbor, 0));
    service->is_polled = !service->has_thread;
    service->changes_seen = service->member.changes;
    weir_status_t status = member_status(&service->member);
    harbor_unlock(service->harbor);
    return status;
}

int weir_tree_descriptor(const weir_tree_service_t *service)
{
    return weir_endpoint_descriptor(harbor_endpoint(service->harbor, 0));
}

weir_status_t weir_tree_members(weir_tree_service_t *service, uint64_t backs, double timeout,
                                weir_tree_members_t **members)
{
    return weir_tree_subscribers(own_stream(service), backs, timeout, members);
}

typedef struct mailing {
    member_t *member;
    weir_tree_id_t to;
    outgoing_t buffer;
    const weir_tree_message_t **letter;
} mailing_t;

static weir_status_t try_knowing(void *context)
{
    const mailing_t *mailing = context;
    TRY(member_status(mailing->member));
    return member_knows(mailing->member, mailing->to) ? WEIR_OK : WEIR_BUSY;
}

static weir_status_t try_telling(void *context)
{
    const mailing_t *mailing = context;
    return letter_send(mailing->member, mailing->to, mailing->buffer);
}

weir_status_t weir_tree_tell(weir_tree_service_t *service, weir_tree_id_t to, uint32_t tag,
                             const void *data, size_t size, double timeout)
{
    /* A newcomer's letter can overtake the news of it. */
    const double for_news = 1;
    TRY(tree_buffer_check(data, size));
    mailing_t mailing = {&service->member, to, {tag, {data, size}}, NULL};
    weir_status_t status = client_persist(service, try_telling, &mailing, timeout);
    if (status == WEIR_NOT_FOUND) {
        client_persist(service, try_knowing, &mailing,
                       timeout < 0 ? for_news : MIN(timeout, for_news));
        status = client_persist(service, try_telling, &mailing, timeout);
    }
    if (status == WEIR_TIMEOUT)
        fail(status, "%#llx has not taken the earlier letters", (unsigned long long)to);
    return status_context(status, "service '%s'", service->member.service);
}

static weir_status_t try_hearing(void *context)
{
    const mailing_t *mailing = context;
    return letter_receive(mailing->member, mailing->letter);
}

weir_status_t weir_tree_hear(weir_tree_service_t *service, double timeout,
                             const weir_tree_message_t **letter)
{
    *letter = NULL;
    mailing_t mailing = {.member = &service->member, .letter = letter};
    weir_status_t status = client_persist(service, try_hearing, &mailing, timeout);
    if (status == WEIR_TIMEOUT)
        fail(status, "no letter has come");
    return status_context(status, "service '%s'", service->member.service);
}
