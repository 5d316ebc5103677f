#include "read/source.h"

#include <unistd.h>

#include "config/method.h"
#include "outcome.h"
#include "write/plan.h"

static const struct row {
    int id;
    const char *name;
    const char *writes; /* the method whose steps it reads */
} rows[] = {
    {ADIOS_READ_METHOD_BP, "BP", "MPI"},
    {ADIOS_READ_METHOD_BP_AGGREGATE, "BP_AGGREGATE", "MPI"},
    {ADIOS_READ_METHOD_DATASPACES, "DATASPACES", "DATASPACES"},
    {ADIOS_READ_METHOD_DIMES, "DIMES", "DATASPACES"},
    {ADIOS_READ_METHOD_FLEXPATH, "FLEXPATH", "FLEXPATH"},
    {ADIOS_READ_METHOD_ICEE, "ICEE", "ICEE"},
};

static method_t *methods[COUNT_OF(rows)]; /* with the parameters that they were given */
static list_t parked;

static int row_of(int id, size_t *row)
{
    for (*row = 0; *row < COUNT_OF(rows); ++*row)
        if (rows[*row].id == id)
            return 0;
    return fail(err_invalid_read_method, "%d is not a read method", id);
}

static int set_up(size_t row, const char *parameters)
{
    method_free(methods[row]);
    methods[row] = NULL;
    return method_parse(rows[row].writes, parameters, NULL, &methods[row]);
}

int weir_adios1_read_init(int method, const char *parameters)
{
    size_t row;
    int code = row_of(method, &row);
    return report(code ? code : set_up(row, parameters));
}

static void close_parked(int method)
{
    for (size_t i = 0; i < parked.count;) {
        source_t *source = parked.items[i];
        if (source->method == method)
            source_close(source);
        else
            i++;
    }
}

int adios_read_finalize_method(enum ADIOS_READ_METHOD method)
{
    size_t row;
    TRY(report(row_of(method, &row)));
    close_parked(method);
    method_free(methods[row]);
    methods[row] = NULL;
    return 0;
}

void sources_close(void)
{
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        close_parked(rows[row].id);
}

ADIOS_AVAILABLE_READ_METHODS *adios_available_read_methods(void)
{
    static char *names[COUNT_OF(rows)];
    static enum ADIOS_READ_METHOD ids[COUNT_OF(rows)];
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        names[row] = (char *)rows[row].name;
        ids[row] = (enum ADIOS_READ_METHOD)rows[row].id;
    }
    ADIOS_AVAILABLE_READ_METHODS available = {COUNT_OF(rows), names, ids};
    return copy_of(&available, sizeof available);
}

void adios_available_read_methods_free(ADIOS_AVAILABLE_READ_METHODS *available)
{
    free(available);
}

/* A file that exists goes by its content, so that the BP method reads all of Weir's formats. */
static char *place_of(const method_t *method, const char *name)
{
    if (strcmp(method->kind->engine, "bp") == 0 && access(name, F_OK) == 0) {
        weir_resolution_t *resolution;
        char *escaped = location_escape(name),
             *path = text_format("%s%s", *name == '/' ? "" : "./", escaped);
        bool is_known = weir_resolve(path, WEIR_FOR_READER, NULL, NULL, &resolution) == WEIR_OK &&
                        strlen(resolution->locations[0]->path) <= strlen(path);
        weir_resolution_free(resolution);
        free(escaped);
        if (is_known)
            return path;
        free(path);
    }
    return method_place(method, name);
}

static const char *suggest(void *context, const weir_location_t *location)
{
    (void)context;
    return strcmp(location->engine, "bp") == 0 ? "view=adios&unsupported=skip" : NULL;
}

/* `section` may be NULL. */
static int resolve(const method_t *method, const char *name, const char *section,
                   weir_resolution_t **resolution)
{
    static bool warned;
    char *place = section ? text_copy(section) : place_of(method, name);
    char *options = NULL, *unknown = NULL;
    weir_status_t status = weir_resolve(place, WEIR_FOR_READER, NULL, NULL, resolution);
    if (status == WEIR_OK && !section)
        method_options(method, (*resolution)->locations[0], &options, &unknown);
    if (options) {
        weir_resolution_free(*resolution);
        status = weir_resolve(place, WEIR_FOR_READER, options, NULL, resolution);
    }
    if (unknown && !warned)
        warn("the read method ignores the unknown parameters: %s", unknown);
    warned |= unknown != NULL;
    free(place);
    free(options);
    free(unknown);
    return code_of(status, err_file_open_error);
}

static source_t *find_parked(const team_t *team, const char *text)
{
    for (size_t i = 0; i < parked.count; i++) {
        source_t *source = parked.items[i];
        if ((!team || source->team == team) && strcmp(source->text, text) == 0)
            return source;
    }
    return NULL;
}

static int attach(source_t *wanted, const char *text, source_t **result)
{
    if ((*result = find_parked(wanted->team, text))) {
        list_remove(&parked, *result);
        return 0;
    }
    weir_options_t options = wanted->team->options;
    options.suggest = suggest;
    TRY(code_of(weir_reader_open(&wanted->reader, text, &options), err_file_open_error));
    wanted->text = text_copy(text);
    *result = copy_of(wanted, sizeof *wanted);
    return 0;
}

/* A reader that goes from step to step is opened by its section, and so follows the writer. One
 * that is parked goes on, whatever the section has come to say. */
static int open_resolved(source_t *source, const weir_location_t *location, const char *section,
                         ranks_t ranks, bool whole, source_t **result)
{
    source->is_bp = strcmp(location->engine, "bp") == 0;
    source->seeks = location->stores;
    source->is_staged |= !source->seeks || (section && find_parked(NULL, section));
    /* ADIOS lets each rank look into any step by itself, and a collective reader cannot. */
    bool is_alone = whole && !source->is_staged;
    TRY(team_of(is_alone ? (ranks_t){0} : ranks, &source->team));
    return attach(source, section && !is_alone ? section : location->text, result);
}

int source_open(const char *name, int method, ranks_t ranks, bool whole, source_t **result)
{
    size_t row;
    char *section;
    weir_resolution_t *resolution;
    TRY(row_of(method, &row));
    if (is_blank(name))
        return fail(err_file_not_found, "the name to open is empty");
    if (!methods[row])
        TRY(set_up(row, NULL));
    TRY(section_named(name, WEIR_FOR_READER, &section));
    source_t source = {.method = method,
                       .is_staged = strcmp(methods[row]->kind->engine, "bp") != 0};
    int code = resolve(methods[row], name, section, &resolution);
    if (!code)
        code = open_resolved(&source, resolution->locations[0], section, ranks, whole, result);
    weir_resolution_free(resolution);
    free(section);
    return code;
}

void source_park(source_t *source)
{
    weir_release_step(source->reader);
    list_add(&parked, source);
}

int source_close(source_t *source)
{
    weir_status_t status = weir_reader_close(source->reader);
    list_remove(&parked, source);
    if (!parked.count)
        list_free(&parked, NULL);
    free(source->text);
    free(source);
    return code_of(status, err_file_read_error);
}
