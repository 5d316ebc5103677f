#include "overlay/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "overlay/setup/keys.h"

#define TIMEOUT_KEY ";timeout_ms="

enum { MOST_FAR_TRIES = 8, ROOM_FOR_NAMES = 512 };

static path_t join(const char *folder, const char *name)
{
    path_t path;
    snprintf(path.s, sizeof path.s, "%.*s/%.*s", PATH_MAX - NAME_MAX - 2, folder, NAME_MAX, name);
    return path;
}

/* Anyone can make a folder of that name in /tmp. */
static weir_status_t check_owner(const folder_t *folder)
{
    struct stat about;
    if (folder->is_usual && lstat(folder->state.s, &about) == 0 &&
        (!S_ISDIR(about.st_mode) || about.st_uid != geteuid() || about.st_mode & 022))
        return fail(WEIR_DENIED, "%s is not a folder of yours alone; set $WEIR_TREE_STATE",
                    folder->state.s);
    return WEIR_OK;
}

weir_status_t folder_find(const char *state, const char *session, folder_t *folder)
{
    TRY(status_context(setup_name_check(session), "the session's name"));
    state = state ? state : getenv("WEIR_TREE_STATE");
    folder->is_usual = !state || !*state;
    char usual[32];
    snprintf(usual, sizeof usual, "/tmp/weir-%u", (unsigned)geteuid());
    char *absolute = io_absolute_path(folder->is_usual ? usual : state);
    if (!absolute)
        return fail_memory();
    int length = snprintf(folder->state.s, sizeof folder->state.s, "%s", absolute);
    free(absolute);
    if (length > PATH_MAX - ROOM_FOR_NAMES)
        return fail(WEIR_INVALID, "the state folder's path is too long");
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    folder->session = join(folder->state.s, session);
    folder->host = join(folder->session.s, host);
    return check_owner(folder);
}

weir_status_t folder_make(const folder_t *folder, bool shared)
{
    const path_t *levels[] = {&folder->state, &folder->session, &folder->host};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (mkdir(levels[i]->s, 0700) == 0 ? shared && chmod(levels[i]->s, 0755) != 0
                                           : errno != EEXIST)
            return fail_errno("cannot make the folder %s", levels[i]->s);
        TRY(check_owner(folder));
    }
    return WEIR_OK;
}

path_t folder_file(const folder_t *folder, const char *format, ...)
{
    char name[NAME_MAX + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return join(folder->host.s, name);
}

weir_status_t contact_make(const char *address, const weir_secret_t *secret, double timeout,
                           weir_contact_t *contact)
{
    contact->secret = *secret;
    if (snprintf(contact->address, sizeof contact->address, "%s" TIMEOUT_KEY "%lld", address,
                 (long long)(timeout * 1e3)) >= (int)sizeof contact->address)
        return fail(WEIR_INVALID, "a daemon's address is too long; set listen to one interface");
    return WEIR_OK;
}

double contact_timeout(const weir_contact_t *contact)
{
    const char *key = strstr(contact->address, TIMEOUT_KEY);
    long long milliseconds = key ? strtoll(key + strlen(TIMEOUT_KEY), NULL, 10) : 0;
    return milliseconds > 0 ? (double)milliseconds / 1e3 : 10;
}

typedef struct search {
    char pattern[NAME_MAX + 1];
    contact_fn *attempt;
    void *context;
    size_t tries_left;
    failure_t failure;
} search_t;

static bool try_host(search_t *search, const char *host)
{
    struct dirent **entries = NULL;
    int count = scandir(host, &entries, NULL, versionsort);
    bool found = false;
    for (int i = 0; i < count; i++) {
        weir_contact_t contact;
        if (!found && search->tries_left > 0 &&
            fnmatch(search->pattern, entries[i]->d_name, 0) == 0) {
            search->tries_left--;
            weir_status_t status = weir_contact_read(join(host, entries[i]->d_name).s, &contact);
            status = status == WEIR_OK ? search->attempt(&contact, search->context) : status;
            found = failure_keep(&search->failure, status) == WEIR_OK;
        }
        free(entries[i]);
    }
    free((void *)entries);
    return found;
}

weir_status_t folder_try(const folder_t *folder, const char *domain, int64_t rank,
                         contact_fn *attempt, void *context)
{
    search_t search = {.attempt = attempt, .context = context, .tries_left = SIZE_MAX};
    if (domain)
        TRY(status_context(setup_name_check(domain), "the domain's name"));
    snprintf(search.pattern, sizeof search.pattern, rank < 0 ? "%s.*.contact" : "%s.%lld.contact",
             domain ? domain : "*", (long long)rank);
    bool found = try_host(&search, folder->host.s);

    search.tries_left = MOST_FAR_TRIES;
    DIR *hosts = found ? NULL : opendir(folder->session.s);
    for (struct dirent *entry; hosts && !found && search.tries_left && (entry = readdir(hosts));) {
        path_t host = join(folder->session.s, entry->d_name);
        found = entry->d_name[0] != '.' && strcmp(host.s, folder->host.s) != 0 &&
                try_host(&search, host.s);
    }
    if (hosts)
        closedir(hosts);
    if (found)
        return WEIR_OK;
    if (search.failure.status != WEIR_OK)
        return failure_raise(&search.failure);
    return fail(WEIR_NOT_FOUND, "%s has no contact file of %s", folder->session.s,
                domain || rank >= 0 ? "that daemon" : "a daemon; `weir tree up` starts a session");
}
