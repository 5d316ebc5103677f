/* Ending a step. */
#include "array/first_pass.h"
#include "array/loan.h"
#include "array/writer.h"

/* What a rank has to tell at a commit. One reduction finds the first of these that any has. */
enum { IS_SPOILED, HAS_STATEMENTS, ROOT_HAS_TIME, HAS_TIME, HAS_NOTHING };

/* What rank 0 asks all ranks to do after the commit. */
enum { ERRAND_REPORT = 1, ERRAND_RELOAD = 2 };

typedef struct commit {
    int64_t news, errands;
    size_t ended;  /* outlets that have been through the step */
    size_t failed; /* optional ones among them */
    bool heir_published;
} commit_t;

static int64_t own_news(const weir_writer_t *writer)
{
    bool is_root = writer->opened.group.rank == 0;
    if (writer->spoiled.status != WEIR_OK)
        return IS_SPOILED;
    if (!is_root && writer->statements.size > 0)
        return HAS_STATEMENTS;
    return !writer->has_time ? HAS_NOTHING : is_root ? ROOT_HAS_TIME : HAS_TIME;
}

/* Errands are rare, so they cut into the reduction, which is then made again. */
static weir_status_t exchange_news(weir_writer_t *writer, double now, commit_t *commit)
{
    const group_t *group = &writer->opened.group;
    int64_t errands = lookout_has_news(&writer->opened.lookout) ? ERRAND_RELOAD : 0;
    if (group->rank == 0 && now > writer->meter.next_report)
        errands |= ERRAND_REPORT;
    commit->news = errands ? -errands : own_news(writer);
    TRY(group_minimum(group, &commit->news));
    if (commit->news >= 0)
        return WEIR_OK;
    commit->errands = -commit->news;
    commit->news = own_news(writer);
    return group_minimum(group, &commit->news);
}

/* Applying the highest rank's statements first lets the lowest rank win. */
static weir_status_t hear_ranks(weir_writer_t *writer)
{
    for (int rank = writer->opened.group.ranks - 1; rank >= 0; rank--) {
        weir_cursor_t in =
            weir_cursor(writer->gathered.parts[rank].data, writer->gathered.parts[rank].size);
        weir_bytes_t statements = {0};
        statements.size = in.left - sizeof(double) - 1;
        statements.data = weir_cursor_raw(&in, statements.size);
        bool has_time = weir_cursor_u8(&in);
        double time = weir_cursor_f64(&in);
        if (in.failed)
            return fail_memory();
        TRY(notes_apply(&writer->notes, statements));
        writer->has_time |= has_time;
        writer->time = has_time ? time : writer->time;
    }
    return WEIR_OK;
}

/* Tells rank 0 the attributes and time that the other ranks set. */
static weir_status_t share_statements(weir_writer_t *writer)
{
    const group_t *group = &writer->opened.group;
    weir_buffer_t *statements = &writer->statements;
    size_t size = statements->size;
    weir_buffer_u8(statements, writer->has_time);
    weir_buffer_f64(statements, writer->time);
    weir_bytes_t message = statements->failed ? (weir_bytes_t){0} : buffer_contents(statements);
    statements->size = size;
    statements->failed = false;
    TRY(group_gather(group, message, &writer->gathered));
    return group_agree(group, group->rank == 0 ? hear_ranks(writer) : WEIR_OK);
}

static weir_status_t finish_blocks(weir_writer_t *writer, outlet_t *outlet)
{
    TRY(outlet_flush(outlet));
    TRY(constants_deliver(&writer->constants, outlet));
    return outlet->location->stage ? first_pass_finish(outlet) : WEIR_OK;
}

static weir_status_t commit_outlet(weir_writer_t *writer, outlet_t *outlet, commit_t *commit)
{
    weir_record_t record = {.has_time = writer->has_time, .time = writer->time};
    bool published = false;
    outlet->commits[outlet->step % WEIR_MOST_PENDING] = writer->committed;
    writer_remind(writer, outlet);
    weir_status_t status =
        outlet_commit(outlet, failure_raise(&outlet->failure), &record, &published);
    outlet->failure.status = WEIR_OK;
    if (published) {
        constants_delivered(&writer->constants, outlet);
        commit->heir_published |= outlet == writer->outlets.heir;
    }
    if (status == WEIR_OK || !outlet->location->optional ||
        ++commit->failed == writer->outlets.count)
        return status;
    outlet->has_failed = true;
    failure_keep(&outlet->failure, status);
    return WEIR_OK;
}

/* One destination's reserved memory may be another's source, so every destination takes its blocks
 * before any ends the step. A failure there is reported when that destination's turn comes. */
static weir_status_t commit_outlets(weir_writer_t *writer, commit_t *commit)
{
    outlet_t **outlets = writer->outlets.items;
    for (size_t i = 0; i < writer->outlets.count; i++)
        if (outlet_is_due(writer, outlets[i]) && outlets[i]->failure.status == WEIR_OK)
            failure_keep(&outlets[i]->failure, finish_blocks(writer, outlets[i]));
    while (commit->ended < writer->outlets.count) {
        outlet_t *outlet = outlets[commit->ended];
        weir_status_t late = outlet_advance(outlet, false);
        if (late == WEIR_PEER_LOST) /* the ranks that are left may be in different collectives */
            return outlet_named(outlet, late);
        commit->ended++;
        if (!outlet_is_due(writer, outlet))
            continue; /* a failure comes up again when it is */
        failure_keep(&outlet->failure, late);
        TRY(commit_outlet(writer, outlet, commit));
    }
    return WEIR_OK;
}

static weir_status_t commit_step(weir_writer_t *writer, commit_t *commit)
{
    if (commit->news == IS_SPOILED)
        return status_context(group_agree(&writer->opened.group, failure_raise(&writer->spoiled)),
                              "the step is discarded, because a write failed");
    TRY(failure_raise(&writer->outlets.broken));
    if (commit->news == HAS_STATEMENTS || commit->news == HAS_TIME)
        TRY(share_statements(writer));
    weir_buffer_clear(&writer->statements);
    return commit_outlets(writer, commit);
}

/* A failed commit may have left this step's constants at some destinations, so a retry must be able
 * to replace them there. */
void writer_discard_step(weir_writer_t *writer, size_t first)
{
    loans_recall(&writer->loans);
    for (size_t i = 0; i < writer->outlets.count; i++) {
        outlet_t *outlet = writer->outlets.items[i];
        outlet->failure.status = WEIR_OK;
        outlet->has_failed = false;
        if (i >= first)
            outlet_discard(outlet);
        else
            outlet->merge.replaceable_before = outlet->step;
    }
}

/* What the runner's rules make of this step holds from the next. */
static void hear_runner(weir_writer_t *writer, commit_t *commit)
{
    opened_t *opened = &writer->opened;
    struct {
        bool may_be_ruled, has_news;
    } ruling = {0};
    if (opened->reporter) {
        ruling.may_be_ruled = feed_await_ruling(opened->reporter->feed);
        ruling.has_news = lookout_has_news_now(&opened->lookout);
    }
    if (group_broadcast(&opened->group, &ruling, sizeof ruling) != WEIR_OK)
        return; /* the next collective reports it */
    writer->may_be_ruled = ruling.may_be_ruled;
    commit->errands |= ruling.has_news ? ERRAND_RELOAD : 0;
}

static void tend_outlets(weir_writer_t *writer, const commit_t *commit)
{
    outlets_t *outlets = &writer->outlets;
    if (commit->heir_published && outlets->total > outlets->count)
        outlets_forward(outlets, writer->committed);
    if (commit->failed)
        outlets_prune(outlets);
    if (commit->errands)
        outlets_report(outlets, writer->committed);
    if (commit->errands & ERRAND_RELOAD)
        outlets_reload(outlets, writer->name, writer->opened.lookout.path, writer->committed);
}

weir_status_t weir_commit(weir_writer_t *writer)
{
    if (!writer)
        return fail(WEIR_INVALID, "the writer is NULL");
    meter_t *meter = &writer->meter;
    commit_t commit = {0};
    double start = meter_now(meter);
    loans_recall(&writer->loans);
    weir_status_t status = exchange_news(writer, start, &commit);
    if (writer->opened.group.ranks > 1)
        start = meter_charge(meter, PHASE_WAIT, start);
    if (status == WEIR_OK)
        status = commit_step(writer, &commit);
    if (status == WEIR_OK && writer->may_be_ruled)
        hear_runner(writer, &commit);

    /* This keeps the error's text through what follows. */
    writer->spoiled.status = WEIR_OK;
    if (failure_keep(&writer->spoiled, status) != WEIR_OK)
        writer_discard_step(writer, commit.ended);
    constants_end_step(&writer->constants, writer->attempt++, status == WEIR_OK, commit.ended > 1);
    scratch_reset(&writer->reserved);
    writer->committed += status == WEIR_OK;
    writer->has_blocks = writer->has_time = false;
    meter->mine.bytes += status == WEIR_OK ? meter->step_bytes : 0;
    meter->step_bytes = 0;
    tend_outlets(writer, &commit);
    meter_charge(meter, PHASE_COMMIT, start);
    failure_raise(&writer->spoiled);
    writer->spoiled.status = WEIR_OK;
    return status;
}
