/* Which daemons share a host, and the ports that each gets there. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

#include "overlay/setup/parts.h"

/* The ports given out on one host to the domains that start from `first`. */
typedef struct block {
    uint64_t first, end;
    const char *domain;
    struct block *other;
} block_t;

typedef struct ledger {
    names_t hosts; /* to their blocks */
    scratch_t memory;
} ledger_t;

bool host_is_this_one(const char *host)
{
    char own[WEIR_HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return words_match(host, "localhost") || words_match(host, "::1") || words_match(host, own) ||
           word_is(own, strcspn(own, "."), host);
}

static const char *machine_of(ledger_t *ledger, const char *host)
{
    const char *user_end = strrchr(host, '@');
    host = user_end ? user_end + 1 : host;
    char *name = scratch_text(&ledger->memory, host_is_this_one(host) ? "localhost" : host);
    for (char *at = name; at && *at; at++)
        *at = ascii_lower(*at);
    return name;
}

static weir_status_t allot(ledger_t *ledger, const domain_settings_t *domain, place_t *place)
{
    const char *machine = machine_of(ledger, place->host);
    if (!machine)
        return fail_memory();
    block_t *blocks = names_find(&ledger->hosts, machine), *own = blocks;
    while (own && own->first != domain->port)
        own = own->other;
    if (!own) {
        block_t block = {domain->port, domain->port, domain->name, blocks};
        if (!(blocks = own = scratch_copy(&ledger->memory, &block, sizeof block)))
            return fail_memory();
        TRY(names_set(&ledger->hosts, machine, blocks));
    }
    place->port = (uint16_t)own->end;
    own->end += 1 + lane_count(domain);
    if (own->end > UINT16_MAX + 1)
        return fail(WEIR_INVALID,
                    "the ports of domain '%s' on '%s' run past 65535; each daemon takes %u",
                    domain->name, place->host, 1 + lane_count(domain));
    for (const block_t *block = blocks; block; block = block->other)
        if (block != own && block->first < own->end && own->first < block->end)
            return fail(WEIR_INVALID,
                        "the ports of domains '%s' and '%s' overlap on '%s'; give both the same "
                        "port, and they follow each other",
                        block->domain, domain->name, place->host);
    return WEIR_OK;
}

/* Breadth first, so that the manager has the first port, and the heirs the next. */
static weir_status_t allot_domain(ledger_t *ledger, domain_t *domain)
{
    size_t count = domain->places.count;
    place_t **by_order = scratch_take(&ledger->memory, count * sizeof *by_order);
    if (!by_order)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        by_order[domain->places.items[i].order] = &domain->places.items[i];
    for (size_t i = 0; i < count; i++)
        TRY(allot(ledger, &domain->settings, by_order[i]));
    return WEIR_OK;
}

weir_status_t setup_allot_ports(setup_t *setup)
{
    ledger_t ledger = {0};
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < setup->domains.count && status == WEIR_OK; i++)
        if (setup->domains.items[i].settings.port != 0)
            status = allot_domain(&ledger, &setup->domains.items[i]);
    names_free(&ledger.hosts);
    scratch_free(&ledger.memory);
    return status;
}
