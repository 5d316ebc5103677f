/* A charter's encoding. Numbers are varints, and text that is NULL is sent as "". */
#include <stdlib.h>

#include "overlay/setup/parts.h"

#define MAGIC "WEIRCHTR"

enum { MAGIC_SIZE = sizeof MAGIC - 1, VERSION = 1 };

/* ---- Encoding ---- */

static void put_text(weir_buffer_t *out, const char *text)
{
    weir_buffer_text(out, text ? text : "");
}

static void put_texts(weir_buffer_t *out, const char *const *texts, size_t count)
{
    weir_buffer_varint(out, count);
    for (size_t i = 0; i < count; i++)
        put_text(out, texts[i]);
}

static void put_list(weir_buffer_t *out, const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    put_texts(out, list, count);
}

static void put_settings(weir_buffer_t *out, const setup_key_t *key, const void *settings)
{
    for (; key->name; key++) {
        const void *field = (const char *)settings + key->offset;
        if (setup_key_is_list(key))
            put_list(out, *(const char *const *const *)field);
        else if (key->kind == WEIR_OPTION_TEXT)
            put_text(out, *(const char *const *)field);
        else if (key->kind == WEIR_OPTION_SECONDS)
            weir_buffer_f64(out, *(const double *)field);
        else if (key->kind == WEIR_OPTION_SWITCH)
            weir_buffer_u8(out, *(const bool *)field);
        else
            weir_buffer_varint(out, *(const uint64_t *)field);
    }
}

static void put_subtree(weir_buffer_t *out, const place_t *top)
{
    weir_buffer_varint(out, (uint64_t)top->descendants + 1);
    for (const place_t *place = top; place <= top + top->descendants; place++) {
        put_text(out, place->host);
        weir_buffer_varint(out, place->order);
        weir_buffer_varint(out, place->rank);
        weir_buffer_varint(out, place->descendants);
        weir_buffer_varint(out, place->port);
    }
}

static void put_acquaintances(weir_buffer_t *out, const acquaintance_t *others, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        weir_buffer_varint(out, others[i].domain);
        weir_buffer_varint(out, others[i].order);
        put_text(out, others[i].address);
        put_text(out, others[i].ring_address);
    }
}

void charter_encode_child(const charter_t *charter, size_t child, const acquaintance_t *parent,
                          weir_buffer_t *out)
{
    weir_buffer_raw(out, MAGIC, MAGIC_SIZE);
    weir_buffer_varint(out, VERSION);
    weir_buffer_raw(out, &charter->secret, sizeof charter->secret);
    put_settings(out, session_keys, &charter->session);
    put_settings(out, domain_keys, &charter->domain);
    put_texts(out, charter->domain_names, charter->domain_count);
    weir_buffer_varint(out, charter->domain_index);
    weir_buffer_varint(out, charter->daemon_count);
    weir_buffer_varint(out, charter->leaf_count);
    weir_buffer_u8(out, charter->is_transient);
    weir_buffer_u8(out, charter->is_childless);
    put_subtree(out, &charter->places.items[child]);
    weir_buffer_varint(out, charter->lineage.count + (parent != NULL));
    put_acquaintances(out, parent, parent != NULL);
    put_acquaintances(out, charter->lineage.items, charter->lineage.count);
    weir_buffer_varint(out, charter->heirs.count);
    put_acquaintances(out, charter->heirs.items, charter->heirs.count);
}

void charter_encode(const charter_t *charter, weir_buffer_t *out)
{
    charter_encode_child(charter, 0, NULL, out);
}

/* ---- Decoding. A value that cannot be right fails the cursor ---- */

static uint32_t take_below(weir_cursor_t *in, uint64_t limit)
{
    uint64_t value = weir_cursor_varint(in);
    in->failed |= value >= limit;
    return in->failed ? 0 : (uint32_t)value;
}

static weir_status_t take_list(weir_cursor_t *in, scratch_t *memory, const char *const **list)
{
    size_t count = weir_cursor_count(in, 2);
    if (count == 0)
        return WEIR_OK;
    const char **texts = scratch_take(memory, (count + 1) * sizeof *texts);
    if (!texts)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        texts[i] = weir_cursor_text(in);
    texts[count] = NULL;
    *list = texts;
    return WEIR_OK;
}

static weir_status_t take_settings(weir_cursor_t *in, const setup_key_t *key, void *settings,
                                   scratch_t *memory)
{
    for (; key->name; key++) {
        void *field = (char *)settings + key->offset;
        if (setup_key_is_list(key)) {
            TRY(take_list(in, memory, field));
        } else if (key->kind == WEIR_OPTION_TEXT) {
            const char *text = weir_cursor_text(in);
            *(const char **)field = *text ? text : NULL;
        } else if (key->kind == WEIR_OPTION_SECONDS) {
            *(double *)field = weir_cursor_f64(in);
        } else if (key->kind == WEIR_OPTION_SWITCH) {
            *(bool *)field = take_below(in, 2);
        } else {
            *(uint64_t *)field = weir_cursor_varint(in);
        }
        in->failed |= setup_key_check(key, settings) != WEIR_OK;
    }
    return WEIR_OK;
}

static weir_status_t take_domains(weir_cursor_t *in, charter_t *charter)
{
    TRY(take_list(in, &charter->memory, &charter->domain_names));
    const char *const *names = charter->domain_names;
    for (; names && names[charter->domain_count]; charter->domain_count++)
        in->failed |= setup_name_check(names[charter->domain_count]) != WEIR_OK;
    in->failed |= charter->domain_count > MOST_DOMAINS;
    charter->domain_index = take_below(in, charter->domain_count);
    charter->domain.name = names ? names[charter->domain_index] : NULL;
    charter->daemon_count = take_below(in, (uint64_t)MOST_DOMAINS * MOST_DAEMONS + 1);
    charter->leaf_count = take_below(in, (uint64_t)MOST_DAEMONS + 1);
    charter->is_transient = take_below(in, 2);
    charter->is_childless = take_below(in, 2);
    return WEIR_OK;
}

/* Whether each subtree ends within its parent's, and the first is the whole. */
static bool is_nested(const place_t *places, size_t count)
{
    size_t ends[MOST_LEVELS], depth = 0;
    for (size_t i = 0; i < count; i++) {
        while (depth > 0 && ends[depth - 1] == i)
            depth--;
        size_t end = i + places[i].descendants + 1;
        if (depth == MOST_LEVELS || (depth == 0 ? end != count : end > ends[depth - 1]))
            return false;
        ends[depth++] = end;
    }
    return count > 0;
}

static weir_status_t take_places(weir_cursor_t *in, charter_t *charter)
{
    size_t count = weir_cursor_count(in, 6);
    if (!ARRAY_RESERVE(charter->places, count))
        return fail_memory();
    for (size_t i = 0; i < count && !in->failed; i++) {
        place_t *place = &charter->places.items[charter->places.count++];
        place->host = weir_cursor_text(in);
        place->order = take_below(in, charter->daemon_count);
        place->rank = take_below(in, MIN(charter->daemon_count, MOST_RANKS));
        place->descendants = take_below(in, count);
        place->port = (uint16_t)take_below(in, UINT16_MAX + 1);
        in->failed |= weir_host_check(place->host) != WEIR_OK;
    }
    in->failed |= !is_nested(charter->places.items, charter->places.count);
    return WEIR_OK;
}

static acquaintance_t take_acquaintance(weir_cursor_t *in, const charter_t *charter)
{
    acquaintance_t other;
    other.domain = take_below(in, charter->domain_count);
    other.order = take_below(in, charter->daemon_count);
    other.address = weir_cursor_text(in);
    other.ring_address = weir_cursor_text(in);
    in->failed |= MAX(strlen(other.address), strlen(other.ring_address)) >= WEIR_ADDRESS_MAX;
    return other;
}

static weir_status_t take_acquaintances(weir_cursor_t *in, charter_t *charter)
{
    for (size_t left = take_below(in, MOST_LEVELS + 1); left > 0; left--)
        if (!ARRAY_PUSH(charter->lineage, take_acquaintance(in, charter)))
            return fail_memory();
    for (size_t left = weir_cursor_count(in, 6); left > 0; left--)
        if (!ARRAY_PUSH(charter->heirs, take_acquaintance(in, charter)))
            return fail_memory();
    return WEIR_OK;
}

weir_status_t charter_decode(weir_bytes_t bytes, charter_t *charter)
{
    *charter = (charter_t){0};
    const void *copy = scratch_copy(&charter->memory, bytes.data, bytes.size);
    if (!copy)
        return fail_memory();
    weir_cursor_t in = weir_cursor(copy, bytes.size);
    const void *magic = weir_cursor_raw(&in, MAGIC_SIZE);
    uint64_t version = weir_cursor_varint(&in);
    if (in.failed || memcmp(magic, MAGIC, MAGIC_SIZE) != 0)
        return fail(WEIR_CORRUPT, "this is not a daemon's charter");
    if (version != VERSION)
        return fail(WEIR_UNSUPPORTED,
                    "the charter is of version %llu, and this Weir reads %d; install the same "
                    "release on every host",
                    (unsigned long long)version, VERSION);
    const void *secret = weir_cursor_raw(&in, sizeof charter->secret);
    if (secret)
        memcpy(&charter->secret, secret, sizeof charter->secret);
    TRY(take_settings(&in, session_keys, &charter->session, &charter->memory));
    TRY(take_settings(&in, domain_keys, &charter->domain, &charter->memory));
    TRY(take_domains(&in, charter));
    TRY(take_places(&in, charter));
    TRY(take_acquaintances(&in, charter));
    if (in.failed || in.left > 0)
        return fail(WEIR_CORRUPT, "the daemon's charter is damaged or cut short");
    return WEIR_OK;
}

void charter_free(charter_t *charter)
{
    free(charter->places.items);
    free(charter->lineage.items);
    free(charter->heirs.items);
    scratch_free(&charter->memory);
    *charter = (charter_t){0};
}
