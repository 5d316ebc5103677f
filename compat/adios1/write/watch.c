#include "write/watch.h"

#include "outcome.h"

typedef struct place {
    char *path;
    bool is_indexed;
    bool is_old;  /* it was in force already when it was asked about */
    bool is_left; /* as `left` says, after the last commit */
    struct stat left;
} place_t;

static void place_free(void *place)
{
    free(((place_t *)place)->path);
    free(place);
}

static bool is_in_force(const watch_t *watch, const char *path)
{
    for (size_t i = 0; i < watch->places.count; i++)
        if (strcmp(((const place_t *)watch->places.items[i])->path, path) == 0)
            return true;
    return false;
}

static const char *suggest(void *context, const weir_location_t *location)
{
    watch_t *watch = context;
    planner_t *planner = &watch->planner;
    place_t place = {.path = text_copy(location->real_path),
                     .is_old = is_in_force(watch, location->real_path)};
    planner->resumes = planner->mode != CREATE && !place.is_old;
    place.is_indexed = plan_stays_indexed(planner, location);
    if (!watch->asked.count)
        watch->traits = (destination_t){.only_bp = true, .only_files = true};
    list_add(&watch->asked, copy_of(&place, sizeof place));
    destination_include(&watch->traits, location);
    return plan_suggest(planner, location);
}

static void take_asked(watch_t *watch, const team_t *team, destination_t *destination)
{
    const destination_t *traits = &watch->traits;
    bool listens = team->rank != 0;
    list_free(&watch->places, place_free);
    watch->places = watch->asked;
    watch->asked = (list_t){0};
    destination->only_bp &= team_agrees(team, listens || traits->only_bp);
    destination->only_files &= team_agrees(team, listens || traits->only_files);
    destination->in_background |= team_agrees(team, listens || traits->in_background);
}

int watch_open(watch_t *watch, const team_t *team, destination_t *destination,
               weir_writer_t **writer)
{
    weir_options_t options = team->options;
    options.suggest = suggest;
    options.context = watch;
    list_free(&watch->places, place_free);
    list_free(&watch->asked, place_free);
    TRY(code_of(weir_writer_open(writer, destination->text, &options), err_file_open_error));

    bool all_indexed = true;
    for (size_t i = 0; i < watch->asked.count; i++)
        all_indexed &= ((const place_t *)watch->asked.items[i])->is_indexed;
    watch->is_indexed = team_agrees(team, all_indexed);
    watch->switches = 0;
    /* A file that is added later has no step of this run to update. */
    if (watch->planner.mode == UPDATE)
        watch->planner.mode = APPEND;
    destination->has_bp = team_agrees(team, team->rank || watch->traits.has_bp);
    destination->only_bp = destination->only_files = true;
    take_asked(watch, team, destination);
    return 0;
}

bool watch_review(watch_t *watch, const team_t *team, destination_t *destination,
                  const weir_writer_t *writer)
{
    weir_counters_t counters = {.size = sizeof counters};
    bool switched =
        weir_writer_counters(writer, &counters) == WEIR_OK && counters.switches != watch->switches;
    if (switched) {
        watch->switches = counters.switches;
        watch->is_indexed = false;
        take_asked(watch, team, destination);
    }
    list_free(&watch->asked, place_free);
    for (size_t i = 0; i < watch->places.count; i++) {
        place_t *place = watch->places.items[i];
        place->is_left = place->is_indexed && (place->is_old || !switched) &&
                         stat(place->path, &place->left) == 0;
    }
    return switched;
}

bool file_has_changed(const char *path, const struct stat *left)
{
    struct stat now;
    return stat(path, &now) != 0 || now.st_ino != left->st_ino || now.st_size != left->st_size ||
           now.st_mtim.tv_sec != left->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != left->st_mtim.tv_nsec;
}

bool watch_was_disturbed(const watch_t *watch)
{
    for (size_t i = 0; i < watch->places.count; i++) {
        const place_t *place = watch->places.items[i];
        if (place->is_left && file_has_changed(place->path, &place->left))
            return true;
    }
    return false;
}

void watch_free(watch_t *watch)
{
    list_free(&watch->places, place_free);
    list_free(&watch->asked, place_free);
    free(watch->planner.suggested);
}
