/* A daemon's charter, from the session's file. */
#include <stdio.h>

#include "overlay/setup/parts.h"

/* NULL if out of memory. */
static const char *address_of(const char *transport, const char *host, unsigned port,
                              scratch_t *memory)
{
    char address[WEIR_ADDRESS_MAX];
    const char *user_end = strrchr(host, '@');
    host = user_end ? user_end + 1 : host;
    snprintf(address, sizeof address, strchr(host, ':') ? "%s=[%s]:%u" : "%s=%s:%u", transport,
             host, port);
    return scratch_text(memory, address);
}

static bool introduce(const setup_t *setup, size_t domain, const place_t *place, scratch_t *memory,
                      acquaintance_t *other)
{
    const domain_settings_t *settings = &setup->domains.items[domain].settings;
    const char *transport = settings->transport ? settings->transport : "tcp";
    *other = (acquaintance_t){(uint32_t)domain, place->order,
                              address_of(transport, place->host, place->port, memory), ""};
    if (place->order < settings->heirs)
        other->ring_address = address_of("tcp", place->host, place->port + 1U, memory);
    return other->address && other->ring_address;
}

static bool add_lineage(const setup_t *setup, size_t domain, size_t place, charter_t *charter)
{
    const place_t *places = setup->domains.items[domain].places.items;
    for (size_t i = place; i-- > 0;) {
        acquaintance_t ancestor;
        if (places[i].port != 0 && i + places[i].descendants >= place &&
            !(introduce(setup, domain, &places[i], &charter->memory, &ancestor) &&
              ARRAY_PUSH(charter->lineage, ancestor)))
            return false;
    }
    return true;
}

static bool add_heirs(const setup_t *setup, size_t index, const place_t *own, charter_t *charter)
{
    const domain_t *domain = &setup->domains.items[index];
    const place_t *heirs[MOST_HEIRS] = {0};
    for (size_t i = 0; domain->settings.port != 0 && i < domain->places.count; i++)
        if (domain->places.items[i].order < domain->settings.heirs)
            heirs[domain->places.items[i].order] = &domain->places.items[i];
    for (size_t i = 0; i < MOST_HEIRS; i++) {
        acquaintance_t heir;
        if (heirs[i] && heirs[i] != own &&
            !(introduce(setup, index, heirs[i], &charter->memory, &heir) &&
              ARRAY_PUSH(charter->heirs, heir)))
            return false;
    }
    return true;
}

weir_status_t setup_charter(const setup_t *setup, size_t domain, size_t place, charter_t *charter)
{
    *charter = (charter_t){0};
    const domain_t *domains = setup->domains.items;
    if (domain >= setup->domains.count || place >= domains[domain].places.count)
        return fail(WEIR_INVALID, "the session has no place %zu in domain %zu", place, domain);
    const place_t *own = &domains[domain].places.items[place];
    charter->session = setup->session;
    charter->domain = domains[domain].settings;
    charter->domain_index = (uint32_t)domain;
    charter->leaf_count = domains[domain].leaf_count;
    charter->domain_count = (uint32_t)setup->domains.count;

    size_t count = (size_t)own->descendants + 1;
    const char **names = scratch_take(&charter->memory, (MOST_DOMAINS + 1) * sizeof *names);
    if (!names || !ARRAY_RESERVE(charter->places, count) ||
        !add_lineage(setup, domain, place, charter))
        return fail_memory();
    memcpy(charter->places.items, own, count * sizeof *own);
    charter->places.count = count;
    for (size_t i = 0; i < setup->domains.count; i++) {
        names[i] = domains[i].settings.name;
        charter->daemon_count += (uint32_t)domains[i].places.count;
        if (!add_heirs(setup, i, own, charter))
            return fail_memory();
    }
    names[setup->domains.count] = NULL;
    charter->domain_names = names;
    return setup_secret(&setup->session, &charter->secret);
}
