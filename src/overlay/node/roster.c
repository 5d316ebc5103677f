#include "overlay/node/roster.h"

#include <stdlib.h>

static uint64_t heir_key(uint32_t domain, uint32_t order)
{
    return (uint64_t)domain << 32 | order;
}

const acquaintance_t *roster_heir(const roster_t *roster, uint32_t domain, uint32_t order)
{
    return table_find(&roster->heirs, heir_key(domain, order));
}

tenure_t roster_tenure(const roster_t *roster, uint32_t domain)
{
    const tenure_t *tenure = table_find(&roster->tenures, domain);
    return tenure ? *tenure : (tenure_t){0};
}

bool roster_add(roster_t *roster, const acquaintance_t *heir)
{
    if (roster_heir(roster, heir->domain, heir->order))
        return false;
    size_t size = strlen(heir->address) + 1;
    size_t ring_size = strlen(heir->ring_address) + 1;
    acquaintance_t *copy = table_make(&roster->heirs, heir_key(heir->domain, heir->order),
                                      sizeof *copy + size + ring_size);
    roster->failed |= !copy;
    if (!copy)
        return false;
    char *text = (char *)(copy + 1);
    *copy = (acquaintance_t){heir->domain, heir->order, memcpy(text, heir->address, size),
                             memcpy(text + size, heir->ring_address, ring_size)};
    return true;
}

bool roster_appoint(roster_t *roster, uint32_t domain, tenure_t tenure)
{
    if (!tenure_beats(tenure, roster_tenure(roster, domain)))
        return false;
    tenure_t *held = table_find(&roster->tenures, domain);
    if (!held)
        held = table_make(&roster->tenures, domain, sizeof *held);
    roster->failed |= !held;
    if (held)
        *held = tenure;
    return held;
}

void roster_write(const roster_t *roster, weir_buffer_t *out)
{
    weir_buffer_varint(out, roster->heirs.count);
    for (size_t i = 0; i < roster->heirs.count; i++) {
        const acquaintance_t *heir = roster->heirs.items[i].value;
        weir_buffer_u8(out, (uint8_t)heir->domain);
        weir_buffer_u8(out, (uint8_t)heir->order);
        weir_buffer_text(out, heir->address);
        weir_buffer_text(out, heir->ring_address);
    }
    weir_buffer_varint(out, roster->tenures.count);
    for (size_t i = 0; i < roster->tenures.count; i++) {
        const tenure_t *tenure = roster->tenures.items[i].value;
        weir_buffer_u8(out, (uint8_t)roster->tenures.items[i].key);
        weir_buffer_u8(out, (uint8_t)tenure->order);
        weir_buffer_varint(out, tenure->epoch);
    }
}

static bool read_place(weir_cursor_t *in, uint32_t *domain, uint32_t *order)
{
    *domain = weir_cursor_u8(in);
    *order = weir_cursor_u8(in);
    in->failed |= *domain >= MOST_DOMAINS || *order >= MOST_HEIRS;
    return !in->failed;
}

bool roster_learn(roster_t *roster, weir_cursor_t *in)
{
    bool changed = false;
    acquaintance_t heir;
    for (size_t left = weir_cursor_count(in, 6);
         left > 0 && read_place(in, &heir.domain, &heir.order); left--) {
        heir.address = weir_cursor_text(in);
        heir.ring_address = weir_cursor_text(in);
        changed |= !in->failed && roster_add(roster, &heir);
    }
    for (size_t left = weir_cursor_count(in, 3);
         left > 0 && read_place(in, &heir.domain, &heir.order); left--) {
        tenure_t tenure = {weir_cursor_varint(in), heir.order};
        changed |= !in->failed && roster_appoint(roster, heir.domain, tenure);
    }
    return changed;
}

void roster_free(roster_t *roster)
{
    FOR_EACH_VALUE (acquaintance_t, heir, roster->heirs)
        free(heir);
    FOR_EACH_VALUE (tenure_t, tenure, roster->tenures)
        free(tenure);
    table_free(&roster->heirs);
    table_free(&roster->tenures);
}
