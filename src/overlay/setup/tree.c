/* The shapes of trees, and the numbering of their places. */
#include <stdlib.h>

#include "overlay/setup/parts.h"

typedef struct span {
    uint32_t descendants, level;
    uint32_t next; /* the position of its next child */
} span_t;

static weir_status_t measure(const sprout_t *sprouts, size_t count, span_t *spans)
{
    for (size_t i = 1; i < count; i++)
        if ((spans[i].level = spans[sprouts[i].parent].level + 1) == MOST_LEVELS)
            return fail(WEIR_INVALID, "the tree is over the limit of %d levels, at '%s'",
                        MOST_LEVELS, sprouts[i].host);
    for (size_t i = count - 1; i > 0; i--)
        spans[sprouts[i].parent].descendants += spans[i].descendants + 1;
    return WEIR_OK;
}

static void lay_out(domain_t *domain, const sprout_t *sprouts, size_t count, span_t *spans)
{
    place_t *places = domain->places.items;
    domain->places.count = count;
    domain->leaf_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        span_t *parent = &spans[sprouts[i].parent];
        uint32_t position = parent->next;
        parent->next += spans[i].descendants + 1;
        spans[i].next = position + 1;
        places[position] =
            (place_t){.host = sprouts[i].host, .order = i, .descendants = spans[i].descendants};
        domain->leaf_count += spans[i].descendants == 0;
    }
    uint32_t leaf = 0, other = domain->leaf_count;
    for (size_t i = 0; i < count; i++)
        places[i].rank = places[i].descendants == 0 ? leaf++ : other++;
}

weir_status_t domain_arrange(domain_t *domain, const sprout_t *sprouts, size_t count)
{
    span_t *spans = ARRAY_RESERVE(domain->places, count) ? calloc(count, sizeof *spans) : NULL;
    if (!spans)
        return fail_memory();
    weir_status_t status = measure(sprouts, count, spans);
    if (status == WEIR_OK)
        lay_out(domain, sprouts, count, spans);
    free(spans);
    return status;
}

static weir_status_t check_count(uint64_t count)
{
    if (count == 0 || count > MOST_DAEMONS)
        return fail(WEIR_INVALID, "a domain has from 1 to %d daemons, not %llu", MOST_DAEMONS,
                    (unsigned long long)count);
    return WEIR_OK;
}

weir_status_t domain_plant(domain_t *domain, const char *const *hosts, size_t count,
                           const uint32_t *fanouts, size_t fanout_count)
{
    TRY(check_count(count));
    bool barren = fanout_count == 0;
    for (size_t i = 0; i < fanout_count; i++)
        barren |= fanouts[i] == 0;
    if (barren)
        return fail(WEIR_INVALID, "a fan-out is at least 1");
    sprout_t *sprouts = calloc(count, sizeof *sprouts);
    if (!sprouts)
        return fail_memory();
    sprouts[0].host = hosts[0];
    for (size_t above = 0, next = 1, level = 0; next < count; level++) {
        size_t parents = next - above;
        size_t width = MIN(count - next, parents * fanouts[MIN(level, fanout_count - 1)]);
        for (size_t i = 0; i < parents; i++, above++)
            for (size_t left = width / parents + (i < width % parents); left > 0; left--, next++)
                sprouts[next] = (sprout_t){hosts[next], (uint32_t)above};
    }
    weir_status_t status = domain_arrange(domain, sprouts, count);
    free(sprouts);
    return status;
}

weir_status_t fanouts_read(const char *text, uint32_t fanouts[MOST_LEVELS], size_t *count)
{
    text = text ? text : "32";
    *count = 0;
    for (const char *at = text; *at || *count == 0; at += strspn(at, "," BLANKS)) {
        size_t digits = strspn(at, "0123456789");
        unsigned long long fanout = digits > 0 ? strtoull(at, NULL, 10) : 0;
        if (fanout == 0 || fanout > MOST_DAEMONS || *count == MOST_LEVELS)
            return fail(WEIR_INVALID,
                        "fanout='%.100s': expected a number from 1 to %d, or one for each of up to "
                        "%d levels, such as 16, 32",
                        text, MOST_DAEMONS, MOST_LEVELS);
        fanouts[(*count)++] = (uint32_t)fanout;
        at += digits;
    }
    return WEIR_OK;
}

static weir_status_t plant_names(domain_t *domain, const char *names, size_t count,
                                 const uint32_t *fanouts, size_t fanout_count)
{
    const char **hosts = names ? calloc(count, sizeof *hosts) : NULL;
    if (!hosts)
        return fail_memory();
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++, names += strlen(names) + 1)
        status = weir_host_check(hosts[i] = names);
    if (status == WEIR_OK)
        status = domain_plant(domain, hosts, count, fanouts, fanout_count);
    free(hosts);
    return status;
}

weir_status_t domain_read_hosts(domain_t *domain, const char *hosts, const uint32_t *fanouts,
                                size_t fanout_count, scratch_t *memory)
{
    weir_buffer_t names = {0};
    size_t count;
    weir_status_t status = weir_hosts_expand(hosts, &names, &count);
    if (status == WEIR_OK)
        status = check_count(count);
    if (status == WEIR_OK)
        status = plant_names(domain, scratch_copy(memory, names.data, names.size), count, fanouts,
                             fanout_count);
    weir_buffer_free(&names);
    return status;
}

/* Each inner daemon but the last is full, and so adds fanout - 1 leaves. */
static weir_status_t plant_local(domain_t *domain, uint64_t leaves, uint32_t fanout)
{
    if (leaves == 0)
        return fail(WEIR_INVALID, "a tree has at least one leaf");
    if (fanout < MIN(leaves, 2))
        return fail(WEIR_INVALID, "the fan-out must be at least %d", (int)MIN(leaves, 2));
    uint64_t count = leaves == 1 ? 1 : leaves + (leaves - 2) / (fanout - 1) + 1;
    TRY(check_count(count));
    sprout_t *sprouts = calloc(count, sizeof *sprouts);
    if (!sprouts)
        return fail_memory();
    for (uint32_t i = 0; i < count; i++)
        sprouts[i] = (sprout_t){"localhost", i == 0 ? 0 : (i - 1) / fanout};
    weir_status_t status = domain_arrange(domain, sprouts, count);
    free(sprouts);
    return status;
}

weir_status_t setup_local(const char *name, uint32_t leaves, uint32_t fanout, setup_t *setup)
{
    *setup = (setup_t){0};
    TRY(setup_name_check(name));
    domain_t domain = {.settings = {.name = "local", .launcher = "local"}};
    setup_key_defaults(session_keys, &setup->session);
    setup_key_defaults(domain_keys, &domain.settings);
    setup->session.name = scratch_text(&setup->memory, name);
    if (!setup->session.name || !ARRAY_PUSH(setup->domains, domain))
        return fail_memory();
    return plant_local(setup->domains.items, leaves, fanout);
}
