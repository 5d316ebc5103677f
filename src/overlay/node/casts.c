/* Front ends' casts on their way down, and the replies to those that are questions. */
#include "overlay/node/inside.h"
#include "overlay/protocol/cast.h"

typedef struct question {
    size_t awaited; /* links */
    mill_t *mill;
    bundle_t replies;
} question_t;

static uint64_t question_key(weir_tree_id_t asker, uint64_t number)
{
    return asker * 0x9e3779b97f4a7c15 + number;
}

static void question_free(question_t *question)
{
    mill_release(question->mill);
    bundle_free(&question->replies);
    free(question);
}

void questions_forget(stream_t *stream)
{
    FOR_EACH_VALUE (question_t, question, stream->questions)
        question_free(question);
    table_free(&stream->questions);
}

static void answer_if_whole(stream_t *stream, question_t *question, weir_tree_id_t asker,
                            uint64_t number)
{
    if (question->awaited > 0)
        return;
    table_remove(&stream->questions, question_key(asker, number));
    record_t head = {
        .kind = RECORD_REPLY, .generation = stream->generation, .to = asker, .number = number};
    grind(stream, question->mill, &head, &question->replies, true);
    question_free(question);
}

bool cast_descend(stream_t *stream, const record_t *record)
{
    if (!is_current(stream, record))
        return true;
    if (!stream->design.down)
        return cast_spread(stream, record);
    weir_cursor_t in = record_cursor(record);
    /* Fragments were cut before the stream had this graph, and would not fit together after it. */
    bool is_fragment = cast_decode(&in, &stream->node->scratch).total > 0;
    mill_t *plain = is_fragment ? mill_open(stream, (weir_bytes_t){0}, 0) : NULL;
    record_t head = *record;
    head.body.size -= in.left;
    head.parcel = NULL;
    bundle_t bundle = {0};
    bundle_decode(&in, &stream->node->scratch, &bundle);
    if (!in.failed)
        grind(stream, is_fragment ? plain : stream->down, &head, &bundle, true);
    mill_release(plain);
    bundle_free(&bundle);
    return !in.failed;
}

static mill_t *mill_for_replies(stream_t *stream, weir_bytes_t plan)
{
    if (plan.size > 0)
        return mill_open(stream, plan, 0);
    if (!stream->replies)
        stream->replies = mill_open(stream, parcel_bytes(stream->design.up), 0);
    if (stream->replies)
        stream->replies->references++;
    return stream->replies;
}

bool cast_spread(stream_t *stream, const record_t *record)
{
    weir_cursor_t in = record_cursor(record);
    cast_t cast = cast_decode(&in, &stream->node->scratch);
    uint64_t key = question_key(record->from, record->number);
    if (in.failed || table_find(&stream->questions, key))
        return false;
    size_t links = 0;
    FOR_EACH_VALUE (const share_t, share, stream->shares) {
        if (share->sends && sets_meet(ids_view(&share->backs), cast.targets)) {
            link_pass(share->peer->link, record);
            links++;
        }
    }
    if (!(record->flags & (CAST_QUESTION | CAST_PROBE)))
        return true;
    question_t *question = table_make(&stream->questions, key, sizeof *question);
    if (!machine_got(&stream->node->machine, question))
        return true;
    question->awaited = links;
    if (record->flags & CAST_QUESTION)
        question->mill = mill_for_replies(stream, cast.plan);
    answer_if_whole(stream, question, record->from, record->number);
    return true;
}

bool reply_hear(stream_t *stream, const record_t *record)
{
    question_t *question = table_find(&stream->questions, question_key(record->to, record->number));
    if (!question || !is_current(stream, record))
        return true;
    weir_cursor_t in = record_cursor(record);
    bundle_decode(&in, &stream->node->scratch, &question->replies);
    if (in.failed)
        return false;
    question->awaited--;
    answer_if_whole(stream, question, record->to, record->number);
    return true;
}

void reply_pass(stream_t *stream, const record_t *record, bool is_final)
{
    if (!is_final) {
        link_pass(parent_of(stream), record);
        return;
    }
    FOR_EACH_VALUE (const share_t, share, stream->fronts)
        if (weir_tree_set_has(ids_view(&share->fronts), record->to))
            link_pass(share->peer->link, record);
}
