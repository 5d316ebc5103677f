/* Membership. A keeper counts a lease from when it hears a renewal, and the member from before it
 * sent that renewal, so the member's count ends first. Only the clocks' rates have to agree. */
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "dir/dir.h"

/* The share of a lease that the member relies on. The rest allows for clocks that drift. */
#define TRUSTED_SHARE 0.9
#define RETRY_PAUSE 0.05

struct weir_dir_lease {
    weir_dir_t *dir;
    mount_t *mount;
    weir_dir_lease_t *next;
    dir_path_t path;
    char name[WEIR_DIR_NAME_MAX];
    uint64_t incarnation, token;
    _Atomic double valid_until; /* by uptime() */
    atomic_bool lost;
    bool leaving;
    pthread_t renewer;
};

/* Unlike clock_now(), this runs on while the machine is suspended. */
static double uptime(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void trust_from(weir_dir_lease_t *lease, double asked)
{
    lease->valid_until = asked + TRUSTED_SHARE * lease->dir->options.lease;
}

static weir_status_t ask_as_member(weir_dir_lease_t *lease, weir_keeper_verb_t verb, double timeout,
                                   bool *applied)
{
    weir_keeper_request_t request = {verb, lease->path.s, lease->name, .number = lease->token};
    outcome_t outcome;
    weir_status_t status = mount_ask(lease->mount, &request, timeout, &outcome);
    *applied = outcome.answer.applied;
    outcome_free(&outcome);
    return status;
}

/* False if the member is leaving. */
static bool await_renewal(weir_dir_lease_t *lease, double at_least)
{
    weir_dir_t *dir = lease->dir;
    double due = lease->valid_until - (TRUSTED_SHARE - 0.25) * dir->options.lease;
    double deadline = clock_deadline(fmax(due - uptime(), at_least));
    pthread_mutex_lock(&dir->mutex);
    while (!lease->leaving && clock_wait(&dir->changed, &dir->mutex, deadline))
        continue;
    bool stays = !lease->leaving;
    pthread_mutex_unlock(&dir->mutex);
    return stays;
}

static void *renew(void *argument)
{
    weir_dir_lease_t *lease = argument;
    weir_status_t status = WEIR_OK;
    while (!lease->lost && await_renewal(lease, status == WEIR_OK ? 0 : RETRY_PAUSE)) {
        double asked = uptime();
        bool renewed;
        status = ask_as_member(lease, WEIR_KEEPER_RENEW, lease->dir->options.lease / 2, &renewed);
        if (status != WEIR_OK) {
            log_debug("renewing the lease on '%s': %s", lease->path.s, weir_last_error());
        } else if (renewed) {
            trust_from(lease, asked);
        } else {
            lease->valid_until = 0;
            lease->lost = true;
        }
    }
    return NULL;
}

static weir_status_t choose_name(const char *name, char *chosen)
{
    if (name) {
        if (!*name || strlen(name) >= WEIR_DIR_NAME_MAX || has_control_character(name))
            return fail(WEIR_INVALID, "a member's name has 1 to %d bytes, and no control character",
                        WEIR_DIR_NAME_MAX - 1);
        snprintf(chosen, WEIR_DIR_NAME_MAX, "%s", name);
        return WEIR_OK;
    }
    char host[65] = "";
    uint32_t salt;
    gethostname(host, sizeof host - 1);
    TRY(io_random(&salt, sizeof salt));
    snprintf(chosen, WEIR_DIR_NAME_MAX, "%s-%d-%08" PRIx32, host, (int)getpid(), salt);
    return WEIR_OK;
}

static weir_status_t try_joining(weir_dir_lease_t *lease, weir_bytes_t value)
{
    weir_dir_t *dir = lease->dir;
    weir_keeper_request_t request = {WEIR_KEEPER_JOIN, lease->path.s, lease->name, value,
                                     .seconds = dir->options.lease};
    trust_from(lease, uptime());
    outcome_t outcome;
    weir_status_t status = dir_ask(dir, &request, dir->options.timeout, &outcome);
    if (status == WEIR_OK && !outcome.answer.applied)
        status = outcome.entry ? fail(WEIR_BUSY, "'%s' has a live member named '%s' already",
                                      lease->path.s, lease->name)
                               : fail_absent(outcome.mount, lease->path.s);
    lease->mount = outcome.mount;
    lease->incarnation = outcome.answer.epoch;
    lease->token = outcome.answer.token;
    outcome_free(&outcome);
    return status;
}

static weir_status_t join(weir_dir_lease_t *lease, const weir_contact_t *contact,
                          weir_bytes_t metadata)
{
    if (!contact || !memchr(contact->address, '\0', sizeof contact->address))
        return fail(WEIR_INVALID, "a member needs a contact, whose address ends with a zero byte");
    TRY(check_metadata(metadata, WEIR_DIR_MEMBER_METADATA_MAX));
    weir_buffer_t value = {0};
    member_value_encode(&value, contact, metadata);
    weir_status_t status = weir_buffer_status(&value);
    double deadline = clock_deadline(lease->dir->options.timeout);
    if (status == WEIR_OK)
        while ((status = try_joining(lease, buffer_contents(&value))) == WEIR_BUSY &&
               clock_now() < deadline)
            clock_sleep(2 * RETRY_PAUSE);
    weir_buffer_free(&value);
    return status;
}

static weir_status_t lease_start(weir_dir_lease_t *lease, const char *path, const char *name,
                                 const weir_contact_t *contact, weir_bytes_t metadata)
{
    TRY(dir_path_parse(path, &lease->path));
    TRY(choose_name(name, lease->name));
    TRY(join(lease, contact, metadata));
    return thread_start(&lease->renewer, "weir-dir-lease", renew, lease);
}

weir_status_t weir_dir_join(weir_dir_t *dir, const char *path, const char *name,
                            const weir_contact_t *contact, weir_bytes_t metadata,
                            weir_dir_lease_t **lease)
{
    *lease = NULL;
    weir_dir_lease_t *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory();
    made->dir = dir;
    weir_status_t status = lease_start(made, path, name, contact, metadata);
    if (status != WEIR_OK) {
        free(made);
        return status;
    }
    pthread_mutex_lock(&dir->mutex);
    made->next = dir->leases;
    *lease = dir->leases = made;
    pthread_mutex_unlock(&dir->mutex);
    return WEIR_OK;
}

weir_status_t weir_dir_leave(weir_dir_lease_t *lease)
{
    if (!lease)
        return WEIR_OK;
    weir_dir_t *dir = lease->dir;
    pthread_mutex_lock(&dir->mutex);
    weir_dir_lease_t **link = &dir->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    lease->leaving = true;
    pthread_cond_broadcast(&dir->changed);
    pthread_mutex_unlock(&dir->mutex);

    bool applied;
    weir_status_t status =
        lease->lost ? WEIR_OK
                    : ask_as_member(lease, WEIR_KEEPER_LEAVE, dir->options.timeout, &applied);
    pthread_join(lease->renewer, NULL);
    free(lease);
    return status;
}

const char *weir_dir_lease_name(const weir_dir_lease_t *lease)
{
    return lease->name;
}

uint64_t weir_dir_lease_incarnation(const weir_dir_lease_t *lease)
{
    return lease->incarnation;
}

bool weir_dir_lease_valid(const weir_dir_lease_t *lease)
{
    return uptime() < lease->valid_until;
}

bool weir_dir_lease_lost(const weir_dir_lease_t *lease)
{
    return lease->lost;
}
