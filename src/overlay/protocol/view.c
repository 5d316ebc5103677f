#include "overlay/protocol/view.h"

#include <stdlib.h>

int design_compare(const design_t *a, const design_t *b)
{
    if (a->version != b->version)
        return a->version < b->version ? -1 : 1;
    return (a->author > b->author) - (a->author < b->author);
}

void design_assign(design_t *design, const design_t *from)
{
    parcel_retain(from->up);
    parcel_retain(from->down);
    design_t copy = *from;
    design_free(design);
    *design = copy;
}

static void plan_encode(const parcel_t *plan, weir_buffer_t *out)
{
    weir_buffer_varint(out, parcel_bytes(plan).size);
    buffer_append(out, parcel_bytes(plan));
}

void design_encode(const design_t *design, weir_buffer_t *out)
{
    weir_buffer_varint(out, design->version);
    weir_buffer_varint(out, design->author);
    weir_buffer_varint(out, design->quorum);
    plan_encode(design->up, out);
    plan_encode(design->down, out);
}

static parcel_t *plan_decode(weir_cursor_t *in)
{
    weir_bytes_t bytes = weir_cursor_bytes(in);
    parcel_t *plan = bytes.size > 0 ? parcel_copy(bytes) : NULL;
    in->failed |= bytes.size > 0 && !plan;
    return plan;
}

void design_decode(weir_cursor_t *in, design_t *design)
{
    design->version = weir_cursor_varint(in);
    design->author = weir_cursor_varint(in);
    design->quorum = weir_cursor_varint(in);
    design->up = plan_decode(in);
    design->down = plan_decode(in);
}

void design_free(design_t *design)
{
    parcel_release(design->up);
    parcel_release(design->down);
    *design = (design_t){0};
}

mark_t *view_mark(view_t *view, uint64_t tag)
{
    mark_t *mark = table_find(&view->marks, tag);
    if (!mark)
        mark = table_make(&view->marks, tag, sizeof *mark);
    view->failed |= !mark;
    return mark;
}

bool view_note_emitted(view_t *view, const record_t *wave)
{
    mark_t *mark = view_mark(view, wave->tag);
    if (mark)
        mark->emitted = MAX(mark->emitted, wave->number + 1);
    return mark != NULL;
}

void view_set_design(view_t *view, const design_t *design)
{
    design_assign(&view->design, design);
    free(view->trouble);
    view->trouble = NULL;
}

void view_set_trouble(view_t *view, const char *trouble)
{
    if (view->trouble || !trouble || !*trouble)
        return;
    view->trouble = strdup(trouble);
    view->failed |= !view->trouble;
}

void view_take_members(view_t *view, const view_t *other)
{
    ids_assign(&view->backs, ids_view(&other->backs));
    ids_assign(&view->fronts, ids_view(&other->fronts));
    ids_assign(&view->lost, ids_view(&other->lost));
}

void view_learn(view_t *view, const view_t *other)
{
    if (other->generation > view->generation) {
        view->generation = other->generation;
        view_take_members(view, other);
    }
    if (design_compare(&other->design, &view->design) > 0)
        view_set_design(view, &other->design);
    if (design_compare(&other->design, &view->design) == 0)
        view_set_trouble(view, other->trouble);
    view->open |= other->open;
    for (size_t i = 0; i < other->marks.count; i++) {
        const mark_t *theirs = other->marks.items[i].value;
        mark_t *mark = view_mark(view, other->marks.items[i].key);
        if (!mark)
            return;
        mark->done = MAX(mark->done, theirs->done);
        mark->emitted = MAX(MAX(mark->emitted, theirs->emitted), mark->done);
    }
}

bool view_is_whole(const view_t *view)
{
    return !view->failed && !view->backs.failed && !view->fronts.failed && !view->lost.failed;
}

void view_encode(const view_t *view, weir_buffer_t *out)
{
    weir_buffer_varint(out, view->generation);
    design_encode(&view->design, out);
    weir_buffer_text(out, view->trouble ? view->trouble : "");
    weir_buffer_u8(out, view->open);
    set_encode(ids_view(&view->backs), out);
    set_encode(ids_view(&view->fronts), out);
    set_encode(ids_view(&view->lost), out);
    weir_buffer_varint(out, view->marks.count);
    for (size_t i = 0; i < view->marks.count; i++) {
        const mark_t *mark = view->marks.items[i].value;
        weir_buffer_varint(out, view->marks.items[i].key);
        weir_buffer_varint(out, mark->emitted);
        weir_buffer_varint(out, mark->done);
    }
}

void view_decode(weir_cursor_t *in, view_t *view)
{
    view->generation = weir_cursor_varint(in);
    design_decode(in, &view->design);
    view_set_trouble(view, weir_cursor_text(in));
    view->open = weir_cursor_u8(in);
    ids_decode(in, &view->backs);
    ids_decode(in, &view->fronts);
    ids_decode(in, &view->lost);
    for (size_t left = weir_cursor_count(in, 3); left > 0 && !view->failed; left--) {
        mark_t *mark = view_mark(view, weir_cursor_varint(in));
        if (mark) {
            mark->emitted = weir_cursor_varint(in);
            mark->done = weir_cursor_varint(in);
        }
    }
    in->failed |= !view_is_whole(view);
}

void view_clear(view_t *view)
{
    design_free(&view->design);
    free(view->trouble);
    ids_free(&view->backs);
    ids_free(&view->fronts);
    ids_free(&view->lost);
    FOR_EACH_VALUE (mark_t, mark, view->marks)
        free(mark);
    table_free(&view->marks);
    *view = (view_t){0};
}

void census_encode(const census_t *census, weir_buffer_t *out)
{
    weir_buffer_text(out, census->service);
    weir_buffer_text(out, census->name);
    weir_buffer_u8(out, census->present);
    weir_buffer_u8(out, census->silence);
    set_encode(ids_view(&census->backs), out);
    set_encode(ids_view(&census->fronts), out);
    set_encode(ids_view(&census->left), out);
    set_encode(ids_view(&census->gone), out);
    out->failed |=
        census->backs.failed || census->fronts.failed || census->left.failed || census->gone.failed;
}

void census_decode(weir_cursor_t *in, census_t *census)
{
    census->service = weir_cursor_text(in);
    census->name = weir_cursor_text(in);
    census->present = weir_cursor_u8(in);
    census->silence = weir_cursor_u8(in);
    ids_decode(in, &census->backs);
    ids_decode(in, &census->fronts);
    ids_decode(in, &census->left);
    ids_decode(in, &census->gone);
}

void census_free(census_t *census)
{
    ids_free(&census->backs);
    ids_free(&census->fronts);
    ids_free(&census->left);
    ids_free(&census->gone);
}
