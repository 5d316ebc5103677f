#include "store/persist/label.h"

#include <endian.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#define LABEL_MAGIC "WEIRVALU"

enum { LABEL_VERSION = 1, FIXED_BYTES = 60, READABLE_MAX = 40 };

static unsigned char *put_bytes(unsigned char *out, weir_bytes_t bytes)
{
    return bytes.size ? mempcpy(out, bytes.data, bytes.size) : out;
}

static unsigned char *put_number(unsigned char *out, uint64_t number, size_t size)
{
    number = htole64(number);
    return mempcpy(out, &number, size);
}

static unsigned char *put_key(unsigned char *out, const weir_stored_key_t *key)
{
    out = put_number(out, key->shard, 4);
    out = put_bytes(put_number(out, key->bucket.size, 4), key->bucket);
    out = put_bytes(put_number(out, key->row.size, 4), key->row);
    return put_bytes(put_number(out, key->column.size, 4), key->column);
}

static weir_bytes_t take_part(weir_cursor_t *in)
{
    uint32_t size = weir_cursor_u32(in);
    return (weir_bytes_t){weir_cursor_raw(in, size), size};
}

/* A cryptographic hash, since two keys with one name would overwrite each other. */
static void digest_bytes(const void *data, size_t size, char digest[WEIR_DIGEST_SIZE])
{
    uint64_t hash[SHA256_DIGEST_LENGTH / 8] = {0};
    SHA256(data, size, (unsigned char *)hash);
    snprintf(digest, WEIR_DIGEST_SIZE, "%016" PRIx64 "%016" PRIx64, be64toh(hash[0]),
             be64toh(hash[1]));
}

void label_digest(const weir_stored_key_t *key, char digest[WEIR_DIGEST_SIZE])
{
    unsigned char bytes[WEIR_LABEL_MAX];
    digest_bytes(bytes, (size_t)(put_key(bytes, key) - bytes), digest);
}

size_t label_size(const weir_stored_key_t *key)
{
    return FIXED_BYTES + key->bucket.size + key->row.size + key->column.size;
}

size_t label_write(const weir_label_t *label, unsigned char out[WEIR_LABEL_MAX])
{
    unsigned char *next = put_number(mempcpy(out, LABEL_MAGIC, 8), LABEL_VERSION, 4);
    next = put_key(next, &label->key);
    next = put_number(next, label->size, 8);
    next = put_number(next, label->checksum, 8);
    next = put_number(next, label->extra, 8);
    return (size_t)(put_number(next, kernel_checksum(out, (size_t)(next - out)), 8) - out);
}

weir_status_t label_read(weir_bytes_t bytes, weir_label_t *label)
{
    weir_cursor_t in = weir_cursor(bytes.data, MIN(bytes.size, WEIR_LABEL_MAX));
    const void *magic = weir_cursor_raw(&in, 8);
    uint32_t version = weir_cursor_u32(&in);
    if (in.failed || memcmp(magic, LABEL_MAGIC, 8) != 0)
        return fail(WEIR_CORRUPT, "it has no label");
    if (version > LABEL_VERSION)
        return fail(WEIR_UNSUPPORTED, "it is of version %" PRIu32 "; upgrade Weir", version);
    label->key.shard = weir_cursor_u32(&in);
    label->key.bucket = take_part(&in);
    label->key.row = take_part(&in);
    label->key.column = take_part(&in);
    label->size = weir_cursor_u64(&in);
    label->checksum = weir_cursor_u64(&in);
    label->extra = weir_cursor_u64(&in);
    uint64_t checksum = weir_cursor_u64(&in);
    if (in.failed || checksum != kernel_checksum(bytes.data, label_size(&label->key) - 8) ||
        label->key.shard >= WEIR_SHARDS)
        return fail(WEIR_CORRUPT, "its label is damaged");
    return WEIR_OK;
}

weir_status_t label_match(const weir_label_t *label, const weir_stored_key_t *key, uint64_t size)
{
    const weir_stored_key_t *found = &label->key;
    if (found->shard != key->shard || !bytes_equal(found->bucket, key->bucket) ||
        !bytes_equal(found->row, key->row) || !bytes_equal(found->column, key->column))
        return fail(WEIR_CORRUPT, "it holds another key");
    if (label->size != size)
        return fail(WEIR_CORRUPT, "it holds %" PRIu64 " bytes, not the %" PRIu64 " that were put",
                    label->size, size);
    return WEIR_OK;
}

void label_pool(const char *pool, char name[WEIR_POOL_NAME_SIZE])
{
    size_t length = 0;
    for (const char *next = pool; *next && length < READABLE_MAX; next++) {
        char letter = ascii_lower(*next);
        if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9'))
            name[length++] = letter;
        else if (length && name[length - 1] != '-')
            name[length++] = '-';
    }
    if (length && name[length - 1] != '-')
        name[length++] = '-';
    digest_bytes(pool, strlen(pool), name + length);
}
