#include "web/data/region.h"

/* Leaves in place what the text leaves out. */
static bool take_range(const char **text, steps_t *range, bool *is_range)
{
    bool has_first = take_count(text, &range->first);
    *is_range = **text == ':';
    if (*is_range) {
        ++*text;
        take_count(text, &range->end);
    } else {
        range->end = range->first + 1;
    }
    return has_first || *is_range;
}

weir_status_t steps_parse(const char *text, steps_t *steps)
{
    steps_t wanted = {0, UINT64_MAX};
    bool is_range;
    const char *at = text;
    if (text && (!take_range(&at, &wanted, &is_range) || *at || wanted.first >= wanted.end))
        return fail(WEIR_INVALID, "steps '%.50s' is not FIRST:END, with FIRST below END", text);
    steps->first = MAX(steps->first, wanted.first);
    steps->end = MAX(MIN(steps->end, wanted.end), steps->first);
    return WEIR_OK;
}

weir_status_t region_parse(region_t *region, int ndim, const uint64_t *shape, const char *select,
                           int keep)
{
    *region = (region_t){.box.ndim = ndim};
    const char *at = select && *select ? select : NULL;
    bool readable = true;
    for (int d = 0; d < ndim && readable; d++) {
        steps_t range = {0, shape[d]};
        bool is_range = d >= ndim - keep;
        if (at)
            readable = (d == 0 || (*at == ',' && *++at)) && take_range(&at, &range, &is_range);
        else if (!is_range)
            range = (steps_t){shape[d] / 2, shape[d] / 2 + 1};
        if (range.end > shape[d] || range.first > range.end)
            return fail(WEIR_INVALID, "the selection lies outside the shape %s, in dimension %d",
                        extents_text(ndim, shape).s, d);
        region->box.shape[d] = shape[d];
        region->box.start[d] = range.first;
        region->box.count[d] = range.end - range.first;
        region->stride[d] = 1;
        if (is_range)
            region->kept[region->kept_count++] = d;
    }
    if (!readable || (at && *at))
        return fail(WEIR_INVALID,
                    "the selection '%.100s' needs one of 7, : or 10:20 for each dimension of %s, "
                    "joined by commas",
                    select, extents_text(ndim, shape).s);
    return WEIR_OK;
}

void region_print(const region_t *region, weir_buffer_t *out)
{
    put_bytes(out, "", 0);
    for (int d = 0, k = 0; d < region->box.ndim; d++) {
        buffer_print(out, "%s%" PRIu64, d ? "," : "", region->box.start[d]);
        if (k < region->kept_count && region->kept[k] == d) {
            buffer_print(out, ":%" PRIu64, region->box.start[d] + region->box.count[d]);
            k++;
        }
    }
}

uint64_t region_volume(const region_t *region)
{
    uint64_t volume = 1;
    for (int d = 0; d < region->box.ndim; d++)
        volume *= region->box.count[d];
    return volume;
}

region_t region_slab(const region_t *region, uint64_t done)
{
    region_t slab = *region;
    uint64_t room = SLAB_ELEMENTS;
    for (int d = region->box.ndim - 1; d >= 0; d--) {
        uint64_t count = region->box.count[d], index = done % count;
        done /= count;
        slab.box.start[d] += index * region->stride[d];
        slab.box.count[d] = MIN(count - index, room);
        room = slab.box.count[d] == count ? room / count : 1;
    }
    return slab;
}
