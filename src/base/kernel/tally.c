#include "base/kernel/tally.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

void tally_start(tally_t *tally, weir_type_t type, const fills_t *fills)
{
    *tally = (tally_t){.type = type};
    if (fills)
        tally->fills = *fills;
}

static bool is_less(weir_type_t type, weir_number_t a, weir_number_t b)
{
    if (type <= WEIR_I64)
        return a.i < b.i;
    return type <= WEIR_U64 ? a.u < b.u : a.f < b.f;
}

static void merge_moments(tally_t *into, const tally_t *other)
{
    if (!isfinite(into->mean) || !isfinite(other->mean)) {
        into->mean += other->mean;
        into->deviation = NAN;
        return;
    }
    double total = (double)(into->count + other->count);
    double ours = (double)into->count / total, theirs = (double)other->count / total;
    double half_gap = other->mean / 2 - into->mean / 2;
    into->mean = into->mean + half_gap * theirs + half_gap * theirs;
    into->deviation = hypot(hypot(sqrt(ours) * into->deviation, sqrt(theirs) * other->deviation),
                            2 * sqrt(ours * theirs) * half_gap);
}

void tally_merge(tally_t *into, const tally_t *other)
{
    into->nan_count += other->nan_count;
    into->fill_count += other->fill_count;
    if (other->count == 0)
        return;
    if (into->count == 0 || is_less(into->type, other->min, into->min))
        into->min = other->min;
    if (into->count == 0 || is_less(into->type, into->max, other->max))
        into->max = other->max;
    if (into->count == 0) {
        into->mean = other->mean;
        into->deviation = other->deviation;
    } else {
        merge_moments(into, other);
    }
    into->count += other->count;
}

#define LOAD(type, field)                                                                          \
    {                                                                                              \
        type value;                                                                                \
        memcpy(&value, bytes, sizeof value);                                                       \
        one->min.field = value;                                                                    \
        one->mean = (double)value;                                                                 \
        break;                                                                                     \
    }
#define LOAD_COMPLEX(type)                                                                         \
    {                                                                                              \
        type parts[2];                                                                             \
        memcpy(parts, bytes, sizeof parts);                                                        \
        one->mean = one->min.f = hypot(parts[0], parts[1]);                                        \
        break;                                                                                     \
    }

static void load(weir_type_t type, const unsigned char *bytes, tally_t *one)
{
    switch (type) {
    case WEIR_I8:
        LOAD(int8_t, i)
    case WEIR_I16:
        LOAD(int16_t, i)
    case WEIR_I32:
        LOAD(int32_t, i)
    case WEIR_I64:
        LOAD(int64_t, i)
    case WEIR_U8:
        LOAD(uint8_t, u)
    case WEIR_U16:
        LOAD(uint16_t, u)
    case WEIR_U32:
        LOAD(uint32_t, u)
    case WEIR_U64:
        LOAD(uint64_t, u)
    case WEIR_F32:
        LOAD(float, f)
    case WEIR_F64:
        LOAD(double, f)
    case WEIR_C64:
        LOAD_COMPLEX(float)
    default:
        LOAD_COMPLEX(double)
    }
    one->max = one->min;
}

void tally_carefully(tally_t *tally, const void *data, size_t count)
{
    size_t size = weir_type_size(tally->type);
    for (const unsigned char *next = data; count > 0; count--, next += size) {
        tally_t one = {.count = 1};
        load(tally->type, next, &one);
        bool filled = false;
        for (int i = 0; i < tally->fills.count; i++)
            filled |= memcmp(next, tally->fills.values[i], size) == 0;
        if (isnan(one.mean))
            tally->nan_count++;
        else if (filled)
            tally->fill_count++;
        else
            tally_merge(tally, &one);
    }
}
