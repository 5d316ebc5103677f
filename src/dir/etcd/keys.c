#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "etcd.h"

etcd_key_t key_of(const etcd_t *etcd, const char *kind, const char *path, const char *tail)
{
    etcd_key_t key;
    snprintf(key.s, sizeof key.s, "%s/1/%s%s%s", etcd->settings->prefix, kind, path, tail);
    return key;
}

etcd_key_t member_key(const etcd_t *etcd, const char *kind, const char *path, const char *name)
{
    char tail[WEIR_DIR_NAME_MAX + 1];
    snprintf(tail, sizeof tail, NAME_MARK "%s", name);
    return key_of(etcd, kind, path, tail);
}

static json_t *bytes_write(const void *data, size_t size)
{
    unsigned char *digits = malloc(size / 3 * 4 + 5);
    if (digits)
        EVP_EncodeBlock(digits, data, (int)size);
    json_t *text = json_string((char *)digits);
    free(digits);
    return text;
}

/* With a zero byte after them. */
static void *bytes_read(const json_t *text, size_t *size)
{
    const char *digits = json_string_value(text);
    size_t length = json_string_length(text);
    unsigned char *bytes = malloc(length + 1);
    if (!bytes)
        return NULL;
    int padded = length ? EVP_DecodeBlock(bytes, (const unsigned char *)digits, (int)length) : 0;
    *size =
        padded < 3 ? 0 : (size_t)padded - (digits[length - 1] == '=') - (digits[length - 2] == '=');
    bytes[*size] = '\0';
    return bytes;
}

void *value_read(const json_t *object, size_t *size)
{
    return bytes_read(json_object_get(object, "value"), size);
}

etcd_key_t key_read(const etcd_t *etcd, const json_t *object)
{
    size_t size;
    char *whole = bytes_read(json_object_get(object, "key"), &size);
    size_t skip = strlen(key_of(etcd, "e", "", "").s);
    etcd_key_t key = {""};
    if (whole && size > skip && size - skip < sizeof key.s && whole[skip] == '/')
        memcpy(key.s, whole + skip, size - skip);
    free(whole);
    return key;
}

json_t *number_write(uint64_t number)
{
    return json_sprintf("%" PRId64, (int64_t)number);
}

uint64_t number_read(const json_t *object, const char *field)
{
    const char *digits = json_string_value(json_object_get(object, field));
    return digits ? (uint64_t)strtoll(digits, NULL, 10) : 0;
}

uint64_t revision_of(const json_t *reply)
{
    return number_read(json_object_get(reply, "header"), "revision");
}

/* Adds `fields` to `object`, using up both. NULL if either is. */
static json_t *with(json_t *object, json_t *fields)
{
    if (json_object_update_new(object, fields) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *span_one(etcd_key_t key)
{
    return json_pack("{so}", "key", bytes_write(key.s, strlen(key.s)));
}

json_t *span_from(etcd_key_t key)
{
    json_t *span = span_one(key);
    size_t size = strlen(key.s);
    while (key.s[size - 1] == '\xff')
        size--;
    ((unsigned char *)key.s)[size - 1]++;
    return with(span, json_pack("{so}", "range_end", bytes_write(key.s, size)));
}

static json_t *if_revision(json_t *span, const char *relation, uint64_t revision)
{
    return with(span, json_pack("{ssssso}", "target", "MOD", "result", relation, "mod_revision",
                                number_write(revision)));
}

json_t *if_absent(json_t *span)
{
    return if_revision(span, "EQUAL", 0);
}

json_t *if_present(json_t *span)
{
    return if_revision(span, "GREATER", 0);
}

json_t *if_at(json_t *span, uint64_t revision)
{
    return if_revision(span, "EQUAL", revision ? revision : UINT64_MAX); /* 0 would mean absent */
}

json_t *do_read(json_t *span, bool values)
{
    return json_pack("{so}", "request_range", with(span, json_pack("{sb}", "keys_only", !values)));
}

json_t *do_write(json_t *span, weir_bytes_t value, uint64_t lease)
{
    json_t *fields = json_pack("{soso}", "value", bytes_write(value.data, value.size), "lease",
                               number_write(lease));
    return json_pack("{so}", "request_put", with(span, fields));
}

json_t *do_touch(json_t *span)
{
    return json_pack("{so}", "request_put", with(span, json_pack("{sb}", "ignore_value", true)));
}

json_t *do_delete(json_t *span)
{
    return json_pack("{so}", "request_delete_range", span);
}
