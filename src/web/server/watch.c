/* A data set's reader waits for its next step. Other files are looked at now and then, since a
 * shared file system gives no notice of another node's changes. */
#include "web/server/watch.h"

#include <xxhash.h>

#include "web/server/catalog.h"
#include "web/server/dataset.h"
#include "web/server/history.h"
#include "web/server/revival.h"
#include "web/server/site.h"
#include "web/server/store.h"

/* In seconds. */
#define LEAST_PAUSE 0.05
#define FILE_PAUSE 0.25
#define STEP_WAIT 0.5
#define SEARCH_PAUSE 1.5

enum { MOST_WATCHES = 256 };

typedef struct watch {
    struct watch *next;
    const struct watch_kind *kind;
    path_t id;
    pthread_t thread;
    size_t followers;
    bool has_ended;
    json_t *state;
    uint64_t serial;

    /* The thread's own. */
    source_t *source;
    uint64_t settled; /* a version that needs no second look */
    double next_check;
} watch_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, stopped = PTHREAD_COND_INITIALIZER;
static watch_t *watches;

static void publish(watch_t *watch, json_t *state)
{
    pthread_mutex_lock(&lock);
    if (!json_equal(state, watch->state)) {
        watch->serial++;
        pthread_cond_broadcast(&changed);
    }
    json_decref(watch->state);
    watch->state = state;
    pthread_mutex_unlock(&lock);
}

/* ---- Each kind publishes what it finds, and gives the time until it should look again ---- */

static void publish_steps(watch_t *watch, uint64_t steps, const char *state, uint64_t version)
{
    publish(watch, OBJECT("steps", count_json(steps), "state", json_string(state), "version",
                          count_json(version)));
}

static double drop_source(watch_t *watch)
{
    source_close(watch->source);
    watch->source = NULL;
    return STEP_WAIT;
}

static double look_at_stream(watch_t *watch)
{
    source_t *source = watch->source;
    weir_status_t status = weir_next_step(source->reader, STEP_WAIT);
    uint64_t steps = (uint64_t)json_integer_value(json_object_get(watch->state, "steps"));
    if (status == WEIR_OK)
        steps = weir_current_step(source->reader)->index + 1;
    bool is_live = status == WEIR_OK || status == WEIR_TIMEOUT;
    publish_steps(watch, steps,
                  is_live              ? "live"
                  : status == WEIR_END ? "finished"
                                       : "lost",
                  source->version);
    return is_live ? LEAST_PAUSE : drop_source(watch);
}

static double look_at_steps(watch_t *watch, const dataset_t *dataset)
{
    source_t *source = watch->source;
    steps_t steps;
    if (source_steps(source, &steps) != WEIR_OK) {
        publish_steps(watch, 0, "absent", 0);
        return drop_source(watch);
    }
    const char *state = source_state(source, steps);
    publish_steps(watch, steps.end, state, source->version);
    if (strcmp(state, "live") == 0) {
        if (!weir_current_step(source->reader))
            (void)weir_next_step(source->reader, STEP_WAIT);
        return LEAST_PAUSE;
    }
    if (dataset->kind == DATASET_POOL)
        return STEP_WAIT;
    watch->settled = source->version;
    return drop_source(watch);
}

static double look_at_data(watch_t *watch)
{
    dataset_t dataset;
    if (dataset_find(&dataset, watch->id.s) != WEIR_OK)
        return drop_source(watch);
    uint64_t version = dataset_version(&dataset);
    if (watch->source && dataset.kind == DATASET_FILE && watch->source->version != version)
        drop_source(watch);
    if (watch->source)
        return dataset.kind == DATASET_STREAM ? look_at_stream(watch)
                                              : look_at_steps(watch, &dataset);
    if (version && version == watch->settled)
        return STEP_WAIT;
    if ((dataset.kind != DATASET_STREAM || dataset_is_streaming(&dataset)) &&
        dataset_open(&dataset, &watch->source) == WEIR_OK)
        return 0;
    if (dataset.kind != DATASET_STREAM || !watch->state)
        publish_steps(watch, 0, "absent", 0);
    return version ? SEARCH_PAUSE : FILE_PAUSE;
}

static double look_at_run(watch_t *watch)
{
    /* A runner that dies records nothing, so the state is asked for too, but less often. */
    uint64_t version = history_version(watch->id.s);
    if (version != watch->settled || clock_now() > watch->next_check) {
        json_t *row = history_row(watch->id.s);
        bool is_lost = field_text(row, "state") && is_among(field_text(row, "state"), "lost");
        json_decref(row);
        publish(watch, OBJECT("version", count_json(version - is_lost)));
        watch->settled = version;
        watch->next_check = clock_now() + 2 * SEARCH_PAUSE;
    }
    return FILE_PAUSE;
}

static double look_at_file(watch_t *watch)
{
    path_t real;
    struct stat about;
    bool is_there = site_confine(watch->id.s, &real) == WEIR_OK && stat(real.s, &about) == 0;
    publish(watch, OBJECT("size", count_json(is_there ? (uint64_t)about.st_size : 0)));
    return FILE_PAUSE;
}

static double look_at_list(watch_t *watch)
{
    if (strcmp(watch->id.s, "runs") != 0) {
        publish(watch, OBJECT("version", count_json(store_version(watch->id.s))));
        return FILE_PAUSE;
    }
    double began = clock_now();
    json_t *catalog = catalog_runs();
    char *text = json_dumps(catalog, JSON_COMPACT);
    publish(watch, OBJECT("version", count_json(text ? XXH3_64bits(text, strlen(text)) >> 16 : 0)));
    free(text);
    json_decref(catalog);
    return fmax(SEARCH_PAUSE, 20 * (clock_now() - began));
}

static const struct watch_kind {
    const char *name;
    double (*look)(watch_t *watch);
} kinds[] = {
    {"data", look_at_data}, {"run", look_at_run}, {"file", look_at_file}, {"list", look_at_list}};

/* ---- Threads ---- */

static void *keep_watch(void *context)
{
    watch_t *watch = context;
    revival_cover_thread();
    while (!watch->has_ended) {
        double pause = watch->kind->look(watch), until = clock_now() + pause;
        pthread_mutex_lock(&lock);
        while (!site.stopping && clock_wait(&stopped, &lock, until))
            continue;
        watch->has_ended = site.stopping || watch->followers == 0;
        pthread_mutex_unlock(&lock);
    }
    drop_source(watch);
    return NULL;
}

/* Under the lock, which a thread that has ended takes no more. Gives the number that are left. */
static size_t clear_ended(void)
{
    size_t left = 0;
    for (watch_t **link = &watches; *link;) {
        watch_t *watch = *link;
        if (!watch->has_ended || watch->followers > 0) {
            link = &watch->next;
            left++;
            continue;
        }
        *link = watch->next;
        pthread_join(watch->thread, NULL);
        json_decref(watch->state);
        free(watch);
    }
    return left;
}

static weir_status_t find_watch(const char *kind_name, const char *id, watch_t **found)
{
    size_t count = clear_ended();
    for (*found = watches; *found; *found = (*found)->next)
        if (strcmp((*found)->kind->name, kind_name) == 0 && strcmp((*found)->id.s, id) == 0)
            return WEIR_OK;
    if (count == MOST_WATCHES)
        return fail(WEIR_FULL, "the server watches at most %d things at once", MOST_WATCHES);
    watch_t *watch = calloc(1, sizeof *watch);
    if (!watch)
        return fail_memory();
    for (watch->kind = kinds; strcmp(watch->kind->name, kind_name) != 0;)
        watch->kind++;
    watch->id = path_of("%s", id);
    watch->next = watches;
    weir_status_t status = thread_start(&watch->thread, "weir-watch", keep_watch, watch);
    if (status == WEIR_OK)
        *found = watches = watch;
    else
        free(watch);
    return status;
}

weir_status_t follower_add(follower_t *follower, const char *kind, const char *id, const char *name)
{
    if (follower->count == MOST_FOLLOWED)
        return fail(WEIR_FULL, "one request may watch %d things", MOST_FOLLOWED);
    struct followed *followed = &follower->followed[follower->count];
    if (!(followed->name = strdup(name)))
        return fail_memory();
    pthread_mutex_lock(&lock);
    weir_status_t status = find_watch(kind, id, &followed->watch);
    if (status == WEIR_OK) {
        followed->watch->followers++;
        follower->count++;
    } else {
        free(followed->name);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static bool put_changes(follower_t *follower, weir_buffer_t *out)
{
    size_t before = out->size;
    for (struct followed *at = follower->followed; at < follower->followed + follower->count;
         at++) {
        if (at->serial == at->watch->serial)
            continue;
        at->serial = at->watch->serial;
        json_t *event = OBJECT("id", text_json(at->name));
        json_object_update(event, at->watch->state);
        char *text = json_dumps(event, JSON_COMPACT);
        buffer_print(out, "event: %s\ndata: %s\n\n", at->watch->kind->name, text ? text : "{}");
        free(text);
        json_decref(event);
    }
    return out->size > before;
}

void follower_wait(follower_t *follower, double timeout, weir_buffer_t *out)
{
    double deadline = clock_deadline(timeout);
    pthread_mutex_lock(&lock);
    while (!site.stopping && !put_changes(follower, out) && clock_wait(&changed, &lock, deadline))
        continue;
    pthread_mutex_unlock(&lock);
}

void follower_free(follower_t *follower)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < follower->count; i++) {
        follower->followed[i].watch->followers--;
        free(follower->followed[i].name);
    }
    pthread_mutex_unlock(&lock);
}

void watches_wake(void)
{
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&changed);
    pthread_cond_broadcast(&stopped);
    pthread_mutex_unlock(&lock);
}

void watches_join(void)
{
    for (watch_t *watch; (watch = watches);) {
        watches = watch->next;
        pthread_join(watch->thread, NULL);
        json_decref(watch->state);
        free(watch);
    }
}
