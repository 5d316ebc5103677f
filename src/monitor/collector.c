/* A node's collector. It has no thread, so one that hangs in a file of Lustre's falls silent, and
 * the overlay goes on without it. */
#include <math.h>
#include <stdio.h>

#include <weir/launch.h>

#include "monitor/protocol.h"
#include "monitor/sampler.h"
#include "monitor/sums.h"

/* Opening a file costs more than reading it, but one that is open may delay the unloading of Lustre
 * until the next reading. */
enum { KEEP_OPEN_SECONDS = 2 };

typedef struct collector {
    link_t link;
    sampler_t sampler;
    double intervals[CLASS_COUNT]; /* 0 is off, as all are until a hub has asked */
    double read_at[CLASS_COUNT];
    bool was_asked[CLASS_COUNT]; /* at that reading */
    sheet_t now[CLASS_COUNT], before[CLASS_COUNT], sums;
    jobs_t jobs;
    uint64_t jobs_number;
    weir_buffer_t out;
} collector_t;

/* Reads the classes that are due, and gives the time when the next is. */
static double sample(collector_t *collector, bool is_asked)
{
    double now = clock_now(), next = INFINITY;
    unsigned due = 0, frequent = 0;
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        double interval = collector->intervals[i];
        if (interval == 0) {
            sheet_free(&collector->now[i]);
            sheet_free(&collector->before[i]);
            collector->read_at[i] = 0;
            continue;
        }
        frequent |= (unsigned)(interval <= KEEP_OPEN_SECONDS) << i;
        /* Waking costs as much as reading, so a class goes with a question that is near its time,
         * and then waits a little for the next. */
        double share = is_asked ? 0.9 : collector->was_asked[i] ? 1.1 : 0.98;
        if (collector->read_at[i] == 0 || now >= collector->read_at[i] + share * interval) {
            collector->was_asked[i] = is_asked;
            sheet_t spare = collector->before[i];
            collector->before[i] = collector->now[i];
            collector->now[i] = spare;
            sheet_clear(&collector->now[i]);
            collector->read_at[i] = now;
            due |= 1u << i;
        }
        next = MIN(next, collector->read_at[i] + interval * (collector->was_asked[i] ? 1.1 : 1));
    }
    sampler_keep(&collector->sampler, frequent);
    if (due)
        sampler_read(&collector->sampler, due, collector->now);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        if (due >> i & 1)
            rates_find(&collector->now[i], &collector->before[i]);
    return next;
}

static weir_status_t answer_gather(collector_t *collector, const weir_tree_message_t *question)
{
    weir_cursor_t in = message_cursor(question);
    double intervals[CLASS_COUNT];
    for (size_t i = 0; i < CLASS_COUNT; i++)
        intervals[i] = weir_cursor_f64(&in);
    uint64_t jobs_number = weir_cursor_u64(&in);
    if (in.failed)
        return weir_tree_decline(collector->link.stream, question);
    memcpy(collector->intervals, intervals, sizeof intervals);
    if (in.left > 0 && jobs_number != collector->jobs_number) {
        TRY(jobs_load(&collector->jobs, weir_cursor_bytes(&in), collector->sampler.host));
        collector->jobs_number = jobs_number;
    }
    sample(collector, true);

    char system[16];
    snprintf(system, sizeof system, "%u",
             weir_tree_domain(weir_tree_self(collector->link.service)));
    sheet_t *sums = &collector->sums;
    sheet_clear(sums);
    sheet_add(sums, (fields_t){"system", system, NULL, "hosts"}, 1);
    sheet_add(sums, (fields_t){"host", collector->sampler.host, NULL, "hosts"}, 1);
    sheet_add(sums, LACKING_JOBS, jobs_number != collector->jobs_number);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        sums_add(sums, &collector->now[i],
                 &(node_t){collector->sampler.host, system, &collector->jobs});
    weir_buffer_t *out = &collector->out;
    weir_buffer_clear(out);
    for (size_t i = 0; i < sums->entries.count; i++) {
        weir_buffer_text(out, sums->entries.items[i]->key);
        weir_buffer_f64(out, sums->entries.items[i]->value);
    }
    if (out->failed || sums->failed)
        return fail_memory();
    return status_context(weir_tree_reply(collector->link.stream, question, out->data, out->size),
                          "cannot send this host's sums");
}

static void answer_query(collector_t *collector, const weir_tree_message_t *cast)
{
    weir_cursor_t in = message_cursor(cast);
    uint32_t number = weir_cursor_u32(&in), classes = weir_cursor_u32(&in);
    bool is_chosen = false;
    while (in.left > 0 && !in.failed && !is_chosen)
        is_chosen = is(weir_cursor_text(&in), collector->sampler.host);
    if (!is_chosen)
        return;
    weir_buffer_t out = {0};
    weir_buffer_u8(&out, MONITOR_VERSION);
    weir_buffer_text(&out, collector->sampler.host);
    sampler_dump(&collector->sampler, classes, &out);
    if (weir_buffer_status(&out) != WEIR_OK ||
        weir_tree_tell(collector->link.service, cast->sender, number, out.data, out.size, 1) !=
            WEIR_OK)
        log_warning("a query goes unanswered: %s", weir_last_error());
    weir_buffer_free(&out);
}

static weir_status_t collect(collector_t *collector, const weir_monitor_options_t *options)
{
    TRY(sampler_open(&collector->sampler, options));
    TRY(link_open(&collector->link, options, NODES_SERVICE, WEIR_TREE_BACK, false));
    for (;;) {
        TRY(take_turn(options, NULL));
        const weir_tree_message_t *message;
        double wait = sample(collector, false) - clock_now();
        weir_status_t status =
            weir_tree_receive(collector->link.stream, MAX(0, MIN(wait, 1.2)), &message);
        if (status == WEIR_OK && message->kind == WEIR_TREE_QUESTION)
            status = answer_gather(collector, message);
        else if (status == WEIR_OK)
            answer_query(collector, message);
        weir_tree_release(message);
        if (status != WEIR_OK && status != WEIR_TIMEOUT)
            return status;
    }
}

weir_status_t weir_monitor_collect(const weir_monitor_options_t *given)
{
    weir_monitor_options_t options = {0};
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_MONITOR"));
    collector_t collector = {0};
    weir_status_t status = collect(&collector, &options);
    link_close(&collector.link);
    sampler_close(&collector.sampler);
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        sheet_free(&collector.now[i]);
        sheet_free(&collector.before[i]);
    }
    sheet_free(&collector.sums);
    jobs_free(&collector.jobs);
    weir_buffer_free(&collector.out);
    return status;
}
