#include "write/plan.h"

#include <libgen.h>
#include <strings.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "outcome.h"

int section_named(const char *name, unsigned side, char **text)
{
    bool found;
    *text = NULL;
    TRY(code_of(weir_has_section(name, side, NULL, &found), err_file_open_error));
    if (found)
        *text = location_escape(name);
    return 0;
}

static bool engine_is(const weir_location_t *location, const char *engine)
{
    return strcmp(location->engine, engine) == 0;
}

static bool is_file(const weir_location_t *location)
{
    return location->stores && !engine_is(location, "pool");
}

static bool can_stripe(const weir_location_t *location)
{
    enum { LUSTRE_MAGIC = 0x0BD00BD0 };
    struct statfs system;
    char *path = text_copy(location->real_path);
    bool can = weir_find_setting(location, "stripe_count") && statfs(dirname(path), &system) == 0 &&
               system.f_type == LUSTRE_MAGIC;
    free(path);
    return can;
}

/* Adds an option that the location has, unless the user has set it. Frees `value`. */
static void offer(char **options, const weir_location_t *location, const char *key, char *value)
{
    const weir_setting_t *setting = weir_find_setting(location, key);
    if (setting && !setting->given && value) {
        char *escaped = location_escape(value);
        text_append(options, "%s%s=%s", *options ? "&" : "", key, escaped);
        free(escaped);
    }
    free(value);
}

/* For a list such as "T=zlib|P=zlib". What would mean something there becomes a wildcard. */
static void add_pattern(char **list, const variable_t *variable)
{
    char *pattern = text_copy(variable->stored);
    for (char *special = pattern; (special = strpbrk(special, "*[]\\|=:"));)
        *special = '?';
    text_append(list, "%s%s", *list ? "|" : "", pattern);
    free(pattern);
}

static void offer_storage(char **options, const weir_location_t *location, const group_t *group)
{
    char *codecs = NULL, *breaks = NULL;
    for (size_t i = 0; i < group->variables.count; i++) {
        const variable_t *variable = group->variables.items[i];
        if (variable->codec_level && variable->ndim) {
            add_pattern(&codecs, variable);
            text_append(&codecs, "=zlib:%d", variable->codec_level);
        }
        if (variable->breaks) {
            add_pattern(&breaks, variable);
            text_append(&breaks, ":%s", variable->breaks);
        }
    }
    if (codecs && !engine_is(location, "bp") && !engine_is(location, "file")) {
        free(codecs);
        codecs = text_copy("zlib");
    }
    offer(options, location, "codec", codecs);
    offer(options, location, "breaks", breaks);
}

/* A writer that watches its section is never closed for the sake of the index. */
bool plan_stays_indexed(const planner_t *planner, const weir_location_t *location)
{
    bool stays = planner->is_watched ||
                 (planner->method && planner->resumes && !planner->group->aggregation_bytes);
    return stays && planner->mode != UPDATE && engine_is(location, "bp") &&
           !weir_find_setting(location, "index")->given;
}

/* A section keeps this much of the methods that it replaces. */
static bool is_adaptive(const planner_t *planner)
{
    for (size_t i = 0; i < planner->group->methods.count; i++) {
        const method_t *method = planner->group->methods.items[i];
        if ((!planner->method || method == planner->method) &&
            strcmp(method->kind->name, "ADAPTIVE") == 0)
            return true;
    }
    return false;
}

static bool refuses_subfiles(const weir_location_t *location)
{
    const weir_setting_t *subfiles = weir_find_setting(location, "subfiles");
    return subfiles && subfiles->given && strcmp(subfiles->value, "0") == 0;
}

static bool adapts(const planner_t *planner, const weir_location_t *location)
{
    static const weir_option_t alone = {.key = "adaptive", .kind = WEIR_OPTION_SWITCH};
    const weir_setting_t *setting = weir_find_setting(location, "adaptive");
    bool is_on;
    if (!setting || !setting->given)
        return is_adaptive(planner) && !refuses_subfiles(location);
    return weir_option_parse(&alone, setting->value, &is_on) == WEIR_OK && is_on;
}

static char *implied_options(const planner_t *planner, const weir_location_t *location)
{
    const group_t *group = planner->group;
    char *options = NULL;
    bool exists = planner->resumes && is_file(location) && access(location->path, F_OK) == 0;
    /* A BP file is opened again for each step, by when it will exist. */
    if (exists || (planner->resumes && engine_is(location, "bp")))
        offer(
            &options, location, "mode",
            text_copy(planner->mode == UPDATE && engine_is(location, "bp") ? "update" : "append"));
    offer_storage(&options, location, group);
    if (adapts(planner, location))
        offer(&options, location, "adaptive", text_copy("on"));
    striping_t striping = planner->method ? planner->method->striping : FOLDERS_STRIPES;
    if (striping != FOLDERS_STRIPES && can_stripe(location))
        offer(
            &options, location, "stripe_count",
            text_format("%d", striping == ONE_STRIPE ? 1 : MIN(planner->ranks, WEIR_MAX_STRIPES)));
    if (!engine_is(location, "bp"))
        return options;
    bool stays_indexed = plan_stays_indexed(planner, location);
    if (stays_indexed)
        offer(&options, location, "index", text_copy("commit"));
    /* Each adios_close() is a close. Only a section's readers can be told that the run goes on. */
    if (stays_indexed || strcasecmp(weir_find_setting(location, "index")->value, "commit") == 0)
        offer(&options, location, "end", text_copy(planner->is_watched ? "exit" : "commit"));
    offer(&options, location, "group", text_copy(group->name));
    offer(&options, location, "view", text_copy("adios"));
    offer(&options, location, "order", text_copy(group->is_fortran ? "fortran" : "c"));
    offer(&options, location, "stats",
          text_copy(group->statistics == adios_stat_no       ? "off"
                    : group->statistics == adios_stat_minmax ? "minmax"
                                                             : "on"));
    if (!exists && planner->method && planner->method->kind->has_subfiles && planner->ranks > 1)
        offer(&options, location, "subfiles", text_format("%d", planner->ranks));
    return options;
}

static int resolve(const char *name, const char *options, weir_resolution_t **resolution)
{
    return code_of(weir_resolve(name, WEIR_FOR_WRITER, options, NULL, resolution),
                   err_file_open_error);
}

const char *plan_suggest(void *context, const weir_location_t *location)
{
    planner_t *planner = context;
    free(planner->suggested);
    return planner->suggested = implied_options(planner, location);
}

static int complete(planner_t *planner, const char *name, bool resumes, char **text)
{
    weir_resolution_t *full;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.suggest = plan_suggest;
    options.context = planner;
    planner->resumes = resumes;
    int code =
        code_of(weir_resolve(name, WEIR_FOR_WRITER, NULL, &options, &full), err_file_open_error);
    *text = code ? NULL : text_copy(planner->is_watched ? name : full->text);
    weir_resolution_free(full);
    free(planner->suggested);
    planner->suggested = NULL;
    return code;
}

void destination_include(destination_t *destination, const weir_location_t *location)
{
    const weir_setting_t *async = weir_find_setting(location, "async");
    destination->has_bp |= engine_is(location, "bp");
    destination->only_bp &= engine_is(location, "bp");
    destination->only_files &= is_file(location);
    destination->in_background |= async && async->given;
}

static int add_destination(planner_t *planner, const char *name,
                           const weir_resolution_t *resolution, list_t *destinations)
{
    const weir_location_t *first = resolution->locations[0];
    destination_t *destination = list_add(destinations, zeroed(1, sizeof *destination));
    destination->by_section = !planner->method;
    destination->key =
        planner->method ? text_format("%s:%s", first->engine, first->real_path) : text_copy(name);
    destination->is_reported = getenv("WEIR_RUN");
    destination->only_files = destination->only_bp = true;
    destination->is_watched = planner->is_watched;
    destination->is_adaptive = adapts(planner, first) && planner->ranks > 1;
    for (size_t i = 0; i < resolution->location_count; i++)
        destination_include(destination, resolution->locations[i]);
    TRY(complete(planner, name, false, &destination->text));
    /* A format that cannot be appended to fails only if it comes to that. */
    (void)complete(planner, name, true, &destination->resumed_text);
    if (planner->method && plan_stays_indexed(planner, first))
        destination->indexed_path = text_copy(first->path);
    return 0;
}

/* One XML file serves many machines, and ADIOS runs on those without Lustre too. */
static void add_stripes(const method_t *method, const weir_location_t *location, char **options)
{
    static bool warned;
    if (!method->stripes || !is_file(location))
        return;
    if (can_stripe(location)) {
        text_append(options, "%s%s", *options ? "&" : "", method->stripes);
    } else if (!warned) {
        warn("%s writes '%s' without %s, since it is not a BP or .weir file on Lustre",
             method->kind->name, location->path, method->stripes);
        warned = true;
    }
}

/* Resolves a method's place with its parameters. */
static int resolve_method(const method_t *method, const char *name, weir_resolution_t **resolution)
{
    static bool warned;
    char *place = method_place(method, name), *options = NULL, *unknown = NULL;
    int code = resolve(place, NULL, resolution);
    if (!code) {
        method_options(method, (*resolution)->locations[0], &options, &unknown);
        add_stripes(method, (*resolution)->locations[0], &options);
    }
    if (options) {
        weir_resolution_free(*resolution);
        code = resolve(place, options, resolution);
    }
    if (unknown && !warned)
        warn("%s ignores the unknown parameters: %s", method->kind->name, unknown);
    warned |= unknown != NULL;
    free(place);
    free(options);
    free(unknown);
    return code;
}

static bool shares_file(const method_t *a, const method_t *b)
{
    static const char files[] = "bp hdf5 netcdf";
    return strstr(files, a->kind->engine) && strstr(files, b->kind->engine) &&
           strcmp(a->kind->engine, b->kind->engine) != 0 && strcmp(a->base_path, b->base_path) == 0;
}

/* Where two formats would go to one file, HDF5 and NetCDF add their endings. */
static char *name_for(const group_t *group, const method_t *method, const char *name)
{
    const char *engine = method->kind->engine;
    for (size_t i = 0; strcmp(engine, "bp") != 0 && i < group->methods.count; i++)
        if (shares_file(method, group->methods.items[i]))
            return text_format("%s.%s", name, strcmp(engine, "hdf5") == 0 ? "h5" : "nc");
    return text_copy(name);
}

/* Two methods that come to the same destination write it once. */
static void drop_repeat(list_t *destinations)
{
    destination_t *last = destinations->items[destinations->count - 1];
    for (size_t i = 0; i + 1 < destinations->count; i++)
        if (strcmp(((destination_t *)destinations->items[i])->key, last->key) == 0) {
            list_remove(destinations, last);
            destination_free(last);
            return;
        }
}

/* A method that keeps nothing adds nothing to one that does, and would be reported beside it. */
static bool is_needless(const group_t *group, const method_t *method)
{
    for (size_t i = 0; strcmp(method->kind->engine, "null") == 0 && i < group->methods.count; i++)
        if (strcmp(((const method_t *)group->methods.items[i])->kind->engine, "null") != 0)
            return true;
    return false;
}

static int add_methods(planner_t *planner, const char *name, list_t *destinations)
{
    const group_t *group = planner->group;
    if (!group->methods.count)
        return fail(err_no_method_defined,
                    "group '%s' has no method; give it one, or a section in weir.ini", group->name);
    for (size_t i = 0; i < group->methods.count; i++) {
        weir_resolution_t *resolution;
        planner->method = group->methods.items[i];
        if (is_needless(group, planner->method))
            continue;
        char *own_name = name_for(group, planner->method, name);
        int code = resolve_method(planner->method, own_name, &resolution);
        code = code ? code : add_destination(planner, resolution->text, resolution, destinations);
        weir_resolution_free(resolution);
        free(own_name);
        TRY(code);
        drop_repeat(destinations);
    }
    return 0;
}

int plan_make(const group_t *group, const char *name, open_mode_t mode, int ranks,
              list_t *destinations)
{
    planner_t planner = {.group = group, .mode = mode, .ranks = ranks};
    char *section;
    TRY(section_named(name, WEIR_FOR_WRITER, &section));
    if (!section)
        TRY(section_named(group->name, WEIR_FOR_WRITER, &section));
    if (!section)
        return add_methods(&planner, name, destinations);
    weir_resolution_t *resolution;
    int code = resolve(section, NULL, &resolution);
    planner.is_watched = !code && resolution->is_watched;
    code = code ? code : add_destination(&planner, section, resolution, destinations);
    weir_resolution_free(resolution);
    free(section);
    return code;
}

void destination_free(void *item)
{
    destination_t *destination = item;
    free(destination->key);
    free(destination->text);
    free(destination->resumed_text);
    free(destination->indexed_path);
    free(destination);
}
