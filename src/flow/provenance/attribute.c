#include "flow/provenance/attribute.h"

#include <inttypes.h>

#include "flow/provenance/secrets.h"

static json_t *real_at(const char *bytes, size_t size)
{
    union {
        float narrow;
        double wide;
    } number;
    memcpy(&number, bytes, size);
    return jsontext_real(size == sizeof(float) ? number.narrow : number.wide);
}

static json_t *number_at(weir_type_t type, const char *bytes)
{
    size_t size = weir_type_size(type);
    if (type == WEIR_C64 || type == WEIR_C128)
        return json_pack("[oo]", real_at(bytes, size / 2), real_at(bytes + size / 2, size / 2));
    if (type == WEIR_F32 || type == WEIR_F64)
        return real_at(bytes, size);
    bool is_negative = type <= WEIR_I64 && (bytes[size - 1] & 0x80);
    uint64_t whole = is_negative ? UINT64_MAX : 0;
    memcpy(&whole, bytes, size);
    /* jansson has no larger integer. */
    return is_negative || whole <= INT64_MAX ? json_integer((json_int_t)whole)
                                             : json_sprintf("%" PRIu64, whole);
}

json_t *attribute_value(const followed_attribute_t *attribute)
{
    char bytes[WEIR_SPOOL_VALUE + 1];
    size_t size = attribute->value.size;
    memcpy(bytes, attribute->value.data, size);
    bytes[size] = '\0';
    if (attribute->type == WEIR_CHAR || (attribute->type == WEIR_STRING && !attribute->is_list))
        return secrets_value(attribute->name, bytes);
    if (!attribute->is_list)
        return number_at(attribute->type, bytes);
    json_t *list = json_array();
    bool is_text = attribute->type == WEIR_STRING;
    for (const char *at = bytes; at < bytes + size;
         at += is_text ? strlen(at) + 1 : weir_type_size(attribute->type))
        json_array_append_new(list, is_text ? secrets_value(attribute->name, at)
                                            : number_at(attribute->type, at));
    return list;
}
