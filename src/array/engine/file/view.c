#include "array/engine/file/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static bool same_head(const head_t *a, const head_t *b)
{
    return a->number == b->number &&
           (!a->number || (a->closed == b->closed && a->first_kept == b->first_kept &&
                           (!a->rolling || head_steps(a) == head_steps(b)) &&
                           head_last(a)->id == head_last(b)->id));
}

/* A step that two heads find in the same segment has the same steps before it in both. */
static bool agree_on(const head_t *old, const head_t *newer, uint64_t step)
{
    if (newer->number == old->number && old->rolling) /* one writer only ever moves on */
        return true;
    return newer->number && head_find(old, step)->id == head_find(newer, step)->id;
}

/* Until a step has been given, the path may come to name another folder. */
static weir_status_t load_newest(view_t *view, head_t *newest)
{
    archive_t *archive = view->archive;
    if (view->reached == 0) {
        if (archive->folder >= 0)
            close(archive->folder);
        weir_status_t status = folder_open(view->path, false, &archive->folder);
        if (status != WEIR_OK)
            return status == WEIR_NOT_FOUND ? WEIR_OK : status;
    }
    return head_load(archive->folder, newest);
}

static weir_status_t adopt_newest(view_t *view, bool *changed)
{
    archive_t *archive = view->archive;
    head_t newest = {0};
    weir_status_t status = load_newest(view, &newest);
    *changed = status == WEIR_OK && !same_head(&archive->head, &newest);
    view->replaced =
        *changed && view->reached && !agree_on(&archive->head, &newest, view->reached - 1);
    *changed &= !view->replaced;
    if (*changed) {
        if (newest.number != archive->head.number)
            view->watch = (watch_t){0};
        head_free(&archive->head);
        archive->head = newest;
        archive_forget(archive);
        view->withheld = 0;
    } else {
        head_free(&newest);
    }
    return status;
}

weir_status_t view_refresh(view_t *view)
{
    archive_t *archive = view->archive;
    const head_t *head = &archive->head;
    bool changed;
    do {
        /* In this order, a writer found gone has left nothing that the view has yet to see. */
        failure_t failure = {0};
        if (head->number && !head->closed && archive->folder >= 0) {
            TRY(watch_look(&view->watch, archive->folder, head->number, view->timeout));
            failure_keep(&failure, archive_extend(archive, &view->withheld));
            if (failure.status == WEIR_OK && !view->watch.gone && !head->rolling)
                return WEIR_OK;
        }
        TRY(adopt_newest(view, &changed));
        if (!changed && !view->replaced)
            return failure_raise(&failure);
    } while (changed && !head->closed);
    return WEIR_OK;
}

weir_status_t view_ending(const view_t *view)
{
    const head_t *head = &view->archive->head;
    uint64_t steps = head_steps(head);
    if (!head->number)
        return fail(WEIR_TIMEOUT, "there is no such file yet");
    if (head->closed)
        return fail(WEIR_END, "the file ends after %" PRIu64 " steps", steps);
    if (view->replaced)
        return fail(WEIR_PEER_LOST, "the file was never closed, and has been replaced, rewound or "
                                    "removed since this reader began; open it again");
    if (!view->watch.gone)
        return fail(WEIR_TIMEOUT, "%s has not committed step %" PRIu64 " yet",
                    watch_writer(&view->watch).s, steps);
    short_text_t withheld = {""};
    if (view->withheld)
        snprintf(withheld.s, sizeof withheld.s,
                 "; step %" PRIu64 " is incomplete or damaged, and is left out", steps);
    return fail(WEIR_PEER_LOST,
                "%s died or fell silent after %" PRIu64 " steps, without closing the file%s",
                watch_writer(&view->watch).s, steps, withheld.s);
}
