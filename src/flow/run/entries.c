/* Writes the journal's records. They name tasks, so that a file may be mended between two parts of
 * a run. replay.c reads them. */
#include "flow/run/entries.h"

void note_run(run_t *run)
{
    weir_buffer_u64(journal_begin(&run->journal, ENTRY_RUN), run->mark);
    journal_end(&run->journal);
}

void note_started(run_t *run, const job_t *job, const attempt_record_t *record)
{
    const char *key = job_key(run, job);
    weir_buffer_t *out = journal_begin(&run->journal, ENTRY_STARTED);
    weir_buffer_varint(out, record->attempt);
    weir_buffer_varint(out, job->carrier);
    weir_buffer_u64(out, job->task->module->fingerprint);
    weir_buffer_f64(out, record->time);
    weir_buffer_varint(out, (uint64_t)record->ranks);
    weir_buffer_varint(out, job->firing ? job->firing->cause : 0);
    weir_buffer_varint(out, job->firing ? job->firing->step : 0);
    const char *texts[] = {key,
                           record->task,
                           record->module,
                           record->launcher,
                           record->host ? record->host : "",
                           record->folder,
                           record->log};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        weir_buffer_text(out, texts[i]);
    const char *const *lists[] = {record->command, record->parameters, record->inputs,
                                  record->outputs, record->environment};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        buffer_words(out, lists[i]);
    journal_end(&run->journal);
}

started_t started_decode(weir_cursor_t *in, scratch_t *memory)
{
    started_t started = {0};
    attempt_record_t *record = &started.record;
    record->attempt = weir_cursor_varint(in);
    started.carrier = weir_cursor_varint(in);
    started.fingerprint = weir_cursor_u64(in);
    record->time = weir_cursor_f64(in);
    record->ranks = (int)weir_cursor_varint(in);
    record->cause = weir_cursor_varint(in);
    record->step = weir_cursor_varint(in);
    const char **texts[] = {&started.key,  &record->task,   &record->module, &record->launcher,
                            &record->host, &record->folder, &record->log};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = weir_cursor_text(in);
    const char *const **lists[] = {&record->command, &record->parameters, &record->inputs,
                                   &record->outputs, &record->environment};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *lists[i] = cursor_words(in, memory);
    record->host = *record->host ? record->host : NULL;
    return started;
}

void note_ended(run_t *run, const job_t *job)
{
    weir_buffer_t *out = journal_begin(&run->journal, ENTRY_ENDED);
    ending_encode(out, &job->ending);
    weir_buffer_u8(out, job->state == STATE_IGNORED);
    journal_end(&run->journal);
}

void note_decided(run_t *run, const job_t *job, unsigned decision)
{
    const char *key = job_key(run, job);
    weir_buffer_t *out = journal_begin(&run->journal, ENTRY_DECIDED);
    weir_buffer_text(out, key);
    weir_buffer_u8(out, (uint8_t)decision);
    journal_end(&run->journal);
}

void note_fired(run_t *run, const source_t *source, uint64_t step, uint64_t cause, bool fires)
{
    const char *key = job_key(run, source->trigger);
    weir_buffer_t *out = journal_begin(&run->journal, ENTRY_FIRED);
    weir_buffer_text(out, key);
    weir_buffer_varint(out, cause);
    weir_buffer_varint(out, step);
    weir_buffer_u8(out, fires);
    journal_end(&run->journal);
}

void note_turned(run_t *run, const source_t *source, leg_t leg)
{
    const char *key = job_key(run, source->trigger);
    weir_buffer_t *out = journal_begin(&run->journal, ENTRY_TURNED);
    weir_buffer_text(out, key);
    weir_buffer_varint(out, leg.cause);
    weir_buffer_varint(out, leg.step);
    weir_buffer_varint(out, leg.index);
    weir_buffer_text(out, leg.location ? leg.location : "");
    journal_end(&run->journal);
}

void note_value(run_t *run, const job_t *job, const reported_value_t *value)
{
    weir_buffer_t *out = journal_begin(&run->journal, ENTRY_VALUE);
    weir_buffer_varint(out, job->attempt);
    weir_buffer_text(out, value->name);
    weir_buffer_f64(out, value->min);
    weir_buffer_f64(out, value->max);
    weir_buffer_f64(out, value->mean);
    journal_end(&run->journal);
}

void note_rule(run_t *run, const job_t *job, size_t index, double time)
{
    weir_buffer_t *out = journal_begin(&run->journal, ENTRY_RULE);
    weir_buffer_varint(out, job->attempt);
    weir_buffer_varint(out, index);
    weir_buffer_f64(out, time);
    journal_end(&run->journal);
}

void record_ending(run_t *run, const ending_t *ending)
{
    static const char *const names[] = {"done", "failed", "timeout", "stopped", "lost"};
    recorder_ended(run->recorder,
                   &(ending_record_t){ending->id, names[ending->outcome], ending->exit.code,
                                      ending->exit.signal, ending->time});
}
