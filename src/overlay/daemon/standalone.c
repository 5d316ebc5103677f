/* A daemon that something else starts on each host, and may start again. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "overlay/daemon/daemon.h"
#include "overlay/setup/parts.h"

static weir_status_t find_place(const setup_t *setup, const weir_daemon_options_t *options,
                                size_t *domain, size_t *place)
{
    size_t found = 0;
    for (size_t d = 0; d < setup->domains.count; d++) {
        const domain_t *its = &setup->domains.items[d];
        if (its->settings.port == 0)
            return fail(WEIR_INVALID, "a daemon that starts on its own needs port in [domain %s]",
                        its->settings.name);
        if (options->domain && strcmp(options->domain, its->settings.name) != 0)
            continue;
        for (size_t p = 0; p < its->places.count; p++) {
            if (options->rank ? its->places.items[p].rank != *options->rank
                              : !host_is_this_one(its->places.items[p].host))
                continue;
            *domain = d;
            *place = p;
            found++;
        }
    }
    if (found != 1)
        return fail(WEIR_INVALID, "%zu of its daemons fit this one; name its domain and its rank",
                    found);
    if (!setup->session.secret)
        return fail(WEIR_INVALID, "a daemon that starts on its own needs secret in [session]");
    return WEIR_OK;
}

static weir_status_t encode_own(const setup_t *setup, const weir_daemon_options_t *options,
                                weir_buffer_t *out)
{
    size_t domain = 0, place = 0;
    TRY(status_context(find_place(setup, options, &domain, &place), "%s", options->file));
    charter_t charter;
    weir_status_t status = setup_charter(setup, domain, place, &charter);
    charter.is_childless = true;
    if (status == WEIR_OK)
        charter_encode(&charter, out);
    charter_free(&charter);
    return status == WEIR_OK ? weir_buffer_status(out) : status;
}

/* By way of its encoding, so that the rest of the setup need not be kept. */
weir_status_t standalone_charter(const weir_daemon_options_t *options, charter_t *charter)
{
    setup_t setup;
    weir_buffer_t bytes = {0};
    weir_status_t status = setup_read(options->file, &setup);
    if (status == WEIR_OK)
        status = encode_own(&setup, options, &bytes);
    if (status == WEIR_OK)
        status = charter_decode(buffer_contents(&bytes), charter);
    weir_buffer_free(&bytes);
    setup_free(&setup);
    return status;
}

/* The file is empty but for its length, which is the count. */
weir_status_t standalone_first_slot(const weir_daemon_t *daemon, uint32_t *slot)
{
    const int starts = 1 << 12, slot_bits = 20;
    path_t path = folder_file(&daemon->folder, "%s.%u.starts", daemon->charter.domain.name,
                              own_place(daemon)->rank);
    int file = open(path.s, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct stat about = {0};
    weir_status_t status = WEIR_OK;
    if (file < 0 || fstat(file, &about) != 0 || ftruncate(file, (about.st_size + 1) % starts) != 0)
        status = fail_errno("cannot count this start in %s", path.s);
    if (file >= 0)
        close(file);
    *slot = (uint32_t)(about.st_size % starts) << slot_bits;
    return status;
}
