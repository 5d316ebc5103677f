#include "array/engine/bp/measure.h"

#include <float.h>
#include <stdlib.h>

#include "array/location.h"
#include "base/support.h"

enum { MOST_BREAKS = 65536, BATCH = 512 };

static weir_status_t parse_bins(char *text, bp_breaks_t *breaks)
{
    char *points = strrchr(text, ':');
    if (!points)
        return fail(WEIR_INVALID, "expected a variable and its break points, as in T:0;10;20");
    *points++ = '\0';
    bp_bins_t bins = {words_trim(text), breaks->points.count, 0};
    for (double last = -INFINITY; points; bins.count++) {
        const char *word = words_cut(&points, ';');
        double point;
        if (!option_read_real(word + (*word == '-'), &point) || !isfinite(point) ||
            (point = *word == '-' ? -point : point) <= last || bins.count == MOST_BREAKS)
            return fail(WEIR_INVALID, "expected up to %d rising numbers, not '%s'", MOST_BREAKS,
                        word);
        if (!ARRAY_PUSH(breaks->points, last = point))
            return fail_memory();
    }
    return ARRAY_PUSH(breaks->variables, bins) ? WEIR_OK : fail_memory();
}

weir_status_t bp_breaks_parse(const char *option, bp_breaks_t *breaks)
{
    *breaks = (bp_breaks_t){0};
    if (option && !(breaks->text = strdup(option)))
        return fail_memory();
    for (char *text = breaks->text, *next; text; text = next) {
        char *end = text + pattern_length(text);
        next = *end ? end + 1 : NULL;
        *end = '\0';
        TRY(status_context(parse_bins(text, breaks), "breaks=%.200s", option));
    }
    return WEIR_OK;
}

void bp_breaks_free(bp_breaks_t *breaks)
{
    free(breaks->text);
    free(breaks->variables.items);
    free(breaks->points.items);
}

static bool is_complex(const tally_t *tally)
{
    return tally->type == WEIR_C64 || tally->type == WEIR_C128;
}

weir_status_t bp_measure_start(bp_measure_t *measure, tally_t *tally, bool full,
                               const bp_breaks_t *breaks, const char *variable)
{
    measure->tally = tally;
    measure->break_count = 0;
    if (!tally)
        return WEIR_OK;
    measure->bitmap = 1 << BP_MIN | 1 << BP_MAX | 1 << BP_FINITE |
                      (full ? 1 << BP_COUNT | 1 << BP_SUM | 1 << BP_SUM_SQUARE : 0);
    for (int part = 0; is_complex(tally) && part < 2; part++)
        tally_start(&measure->parts[part], tally->type == WEIR_C64 ? WEIR_F32 : WEIR_F64, NULL);
    for (size_t i = 0; !is_complex(tally) && i < breaks->variables.count; i++) {
        const bp_bins_t *bins = &breaks->variables.items[i];
        if (!pattern_matches(bins->pattern, strlen(bins->pattern), variable))
            continue;
        if (!ARRAY_RESERVE(measure->frequencies, bins->count + 1))
            return fail_memory();
        memset(measure->frequencies.items, 0, (bins->count + 1) * sizeof(uint32_t));
        measure->breaks = breaks->points.items + bins->first;
        measure->break_count = bins->count;
        measure->bitmap |= 1 << BP_HISTOGRAM;
        break;
    }
    return WEIR_OK;
}

static void tally_parts(bp_measure_t *measure, const char *data, size_t count)
{
    _Alignas(64) unsigned char parts[BATCH * sizeof(double)];
    size_t size = weir_type_size(measure->parts->type);
    for (size_t part = 0; part < 2; part++) {
        for (size_t i = 0; size == sizeof(float) && i < count; i++)
            memcpy(parts + i * sizeof(float), data + (2 * i + part) * sizeof(float), sizeof(float));
        for (size_t i = 0; size == sizeof(double) && i < count; i++)
            memcpy(parts + i * sizeof(double), data + (2 * i + part) * sizeof(double),
                   sizeof(double));
        kernel_pass(&(pass_t){.tally = &measure->parts[part]}, parts, count * size);
    }
}

/* A bin holds the values from the break below it up to, but without, the one above. */
static void count_bins(bp_measure_t *measure, const char *data, size_t count)
{
    double values[BATCH];
    weir_type_t type = measure->tally->type;
    /* Every real or integer has a nearest double. */
    (void)convert_row((row_t){(char *)values, sizeof *values, WEIR_F64},
                      (row_t){(char *)data, (int64_t)weir_type_size(type), type}, count);
    for (size_t i = 0; i < count; i++) {
        BISECT(bin, measure->break_count, measure->breaks[bin] <= values[i]);
        measure->frequencies.items[bin] += isfinite(values[i]) != 0;
    }
}

void bp_measure_feed(bp_measure_t *measure, const void *data, size_t size, void *copy)
{
    if (size && (copy || measure->tally))
        kernel_pass(&(pass_t){.copy = copy, .tally = measure->tally}, data, size);
    if (!measure->tally || (!is_complex(measure->tally) && !measure->break_count))
        return;
    size_t element = weir_type_size(measure->tally->type);
    for (size_t done = 0; done < size; done += BATCH * element)
        (measure->break_count ? count_bins : tally_parts)(measure, (const char *)data + done,
                                                          MIN(BATCH, (size - done) / element));
}

static void put_real(weir_buffer_t *out, double value, size_t size)
{
    union {
        unsigned char bytes[sizeof(long double)];
        long double wide;
        double plain;
        float narrow;
    } number = {{0}};
    if (size == sizeof(float))
        number.narrow = (float)value;
    else if (size == sizeof(double))
        number.plain = value;
    else
        number.wide = value;
    /* x86 uses ten of a long double's bytes, and a compiler may leave anything in the rest. */
    if (size == sizeof(long double) && LDBL_MANT_DIG == 64)
        memset(number.bytes + 10, 0, size - 10);
    weir_buffer_raw(out, number.bytes, size);
}

static void put_bound(weir_buffer_t *out, const tally_t *tally, weir_number_t bound, size_t size)
{
    if (tally->type <= WEIR_U64)
        bp_put(out, tally->count ? bound.u : 0, size);
    else
        put_real(out, tally->count ? bound.f : 0, size);
}

static void put_histogram(const bp_measure_t *measure, weir_buffer_t *out)
{
    size_t count = measure->break_count;
    weir_buffer_u32(out, (uint32_t)count);
    weir_buffer_f64(out, measure->breaks[0]);
    weir_buffer_f64(out, measure->breaks[count - 1]);
    weir_buffer_raw(out, measure->frequencies.items, (count + 1) * sizeof(uint32_t));
    weir_buffer_raw(out, measure->breaks, count * sizeof(double));
}

static void put_aspect(const bp_measure_t *measure, const tally_t *tally, weir_buffer_t *out)
{
    uint8_t type = bp_type_of(measure->tally->type);
    put_bound(out, tally, tally->min, bp_statistic_size(type, BP_MIN));
    put_bound(out, tally, tally->max, bp_statistic_size(type, BP_MAX));
    if (measure->bitmap & 1 << BP_COUNT) {
        double count = (double)tally->count, mean = tally->count ? tally->mean : 0;
        double variance = tally->count ? tally->deviation * tally->deviation : 0;
        weir_buffer_u32(out, (uint32_t)tally->count);
        put_real(out, count * mean, bp_statistic_size(type, BP_SUM));
        put_real(out, count * (variance + mean * mean), bp_statistic_size(type, BP_SUM_SQUARE));
    }
    if (measure->break_count)
        put_histogram(measure, out);
    weir_buffer_u8(out, tally->count > 0);
}

void bp_measure_encode(const bp_measure_t *measure, bp_draft_t *draft)
{
    if (!measure->tally)
        return;
    bp_card_item(draft, BP_ITEM_BITMAP);
    weir_buffer_u32(draft->out, measure->bitmap);
    bp_card_item(draft, BP_ITEM_STATISTICS);
    put_aspect(measure, measure->tally, draft->out);
    for (int part = 0; is_complex(measure->tally) && part < 2; part++)
        put_aspect(measure, &measure->parts[part], draft->out);
}

void bp_measure_free(bp_measure_t *measure)
{
    free(measure->frequencies.items);
}
