/* A job's name, places and state, and the tallies that follow from the states. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "flow/run/run.h"

enum { FILE_NAME_MAX = 200 };

bool check(run_t *run, weir_status_t status)
{
    run->stirred |= status != WEIR_OK;
    return failure_keep(&run->failure, status) == WEIR_OK;
}

void *lasting(run_t *run, size_t size)
{
    void *memory = scratch_take(&run->memory, MAX(size, 1));
    check(run, memory ? WEIR_OK : fail_memory());
    return memory ? memset(memory, 0, size) : NULL;
}

const char *work_copy(run_t *run)
{
    weir_buffer_u8(&run->work, 0);
    const char *copy =
        run->work.failed ? NULL : scratch_copy(&run->passing, run->work.data, run->work.size);
    weir_buffer_clear(&run->work);
    check(run, copy ? WEIR_OK : fail_memory());
    return copy ? copy : "";
}

/* A trigger that hears several writers may get the same step from each. */
const char *job_name(run_t *run, const job_t *job)
{
    print_task_name(&run->work, job->task, step_of(job));
    if (job->firing && job->task->awaited > 2 && !run->work.failed) {
        run->work.size--;
        weir_buffer_raw(&run->work, " of ", 4);
        print_task_name(&run->work, job->firing->source->writer->task, NULL);
    }
    return work_copy(run);
}

const char *job_key(run_t *run, const job_t *job)
{
    print_task_key(&run->work, job->task);
    return work_copy(run);
}

path_t job_file(run_t *run, const job_t *job, const char *kind, const char *ending)
{
    const char *name = job_name(run, job);
    char safe[FILE_NAME_MAX + 1];
    snprintf(safe, sizeof safe, "%s", name);
    for (char *at = safe; *at; at++)
        if (*at == '/' || *at == '\\' || (unsigned char)*at < ' ' ||
            (*at & 0x80 && strlen(name) > FILE_NAME_MAX))
            *at = '_';
    if (strcmp(safe, name) == 0)
        return path_of("%s/%s.%s", kind, safe, ending);
    return path_of("%s/%s-%016llx.%s", kind, safe,
                   (unsigned long long)XXH3_64bits(name, strlen(name)), ending);
}

static void count_state(weir_task_counts_t *tally, state_t state, int change)
{
    uint64_t *const counts[] = {
        [STATE_WAITING] = &tally->waiting, [STATE_QUEUED] = &tally->waiting,
        [STATE_RUNNING] = &tally->running, [STATE_DONE] = &tally->done,
        [STATE_FAILED] = &tally->failed,   [STATE_IGNORED] = &tally->failed,
        [STATE_SKIPPED] = &tally->skipped, [STATE_STOPPED] = &tally->stopped};
    if (state != STATE_UNNEEDED)
        *counts[state] += (uint64_t)change;
}

void count_task(run_t *run, const module_t *module, state_t state, int change)
{
    count_state(&run->total, state, change);
    count_state(&run->tallies[module->index], state, change);
    if (!run->tally_changed[module->index])
        run->tally_changed[module->index] = ARRAY_PUSH(run->changed, module->index);
}

void count_job(run_t *run, const job_t *job, int change)
{
    if (job->task->kind == TASK_MODULE || job->firing)
        count_task(run, job->task->module, job->state, change);
}

void set_state(run_t *run, job_t *job, state_t state)
{
    count_job(run, job, -1);
    job->state = (uint8_t)state;
    count_job(run, job, 1);
}

void steering_reset(run_t *run, job_t *job)
{
    if (job->task->module->rules.count > 0 && !job->steering)
        job->steering = lasting(run, sizeof *job->steering);
    if (job->steering)
        *job->steering = (steering_t){0};
}

const use_t *reading_of(const run_t *run, const job_t *job, const place_t *place)
{
    FOR_USES(use, run, job->task)
    if (use->place == place && use->role != ROLE_WRITE)
        return use;
    return NULL;
}

bool is_onlooker(const run_t *run, const job_t *job)
{
    FOR_USES(use, run, job->task)
    {
        medium_t medium = place_medium(use->place);
        if (medium == MEDIUM_BOUNDARY || (medium == MEDIUM_STREAM && use->role != ROLE_OBSERVE))
            return false;
    }
    return run->flow->tasks.items[job->task->gang].next != NO_TASK;
}

/* A link may lead to the place, or to its folder. */
bool is_at(const place_t *place, const struct reported_place *reported)
{
    const char *path = place_path(place);
    bool is_stream = strcmp(reported->engine, "stream") == 0;
    path_t real;
    if (is_stream != (place_medium(place) == MEDIUM_STREAM))
        return false;
    if (strcmp(path, reported->real_path) == 0)
        return true;
    place_resolve(path, real.s);
    return strcmp(real.s, reported->real_path) == 0;
}

void queue_push(queue_t *queue, job_t *job)
{
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
}

job_t *queue_pop(queue_t *queue)
{
    job_t *job = queue->first;
    if (job)
        queue->first = job->next;
    return job;
}

void tell(run_t *run, bool trouble, const char *format, ...)
{
    char line[ERROR_TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (run->options.tell)
        run->options.tell(line, trouble, run->options.context);
}
