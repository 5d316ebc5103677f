#include "config/method.h"

#define DEFAULT_POOL "/adios"

const method_kind_t method_kinds[] = {
    {"POSIX", "bp", NULL, true, FOLDERS_STRIPES},
    {"POSIX1", "bp", NULL, false, FOLDERS_STRIPES},
    {"BINARY", "bp", NULL, true, FOLDERS_STRIPES},
    {"MPI", "bp", NULL, false, FOLDERS_STRIPES},
    {"MPI_LUSTRE", "bp", NULL, false, STRIPE_A_RANK},
    {"MPI_STRIPE", "bp", NULL, false, FOLDERS_STRIPES},
    {"MPI_STRIPE2", "bp", NULL, false, FOLDERS_STRIPES},
    {"MPI_STAGGER", "bp", NULL, false, FOLDERS_STRIPES},
    {"MPI_CIO", "bp", NULL, false, FOLDERS_STRIPES},
    {"MPI_AIO", "bp", NULL, false, FOLDERS_STRIPES},
    {"MPI_AMR", "bp", NULL, true, ONE_STRIPE},
    {"MPI_AMR1", "bp", NULL, true, ONE_STRIPE},
    {"MPI_AGGREGATE", "bp", NULL, true, ONE_STRIPE},
    {"MPI_BGQ", "bp", NULL, true, FOLDERS_STRIPES},
    {"ADAPTIVE", "bp", NULL, true, FOLDERS_STRIPES},
    {"PHDF5", "hdf5", NULL, false, FOLDERS_STRIPES},
    {"NC4", "netcdf", NULL, false, FOLDERS_STRIPES},
    {"DATASPACES", "pool", NULL, false, FOLDERS_STRIPES},
    {"DART", "pool", NULL, false, FOLDERS_STRIPES},
    {"NSSI", "pool", NULL, false, FOLDERS_STRIPES},
    {"DIMES", "pool", "hold=producer", false, FOLDERS_STRIPES},
    {"DATATAP", "stream", NULL, false, FOLDERS_STRIPES},
    {"FLEXPATH", "stream", NULL, false, FOLDERS_STRIPES},
    {"ICEE", "stream", NULL, false, FOLDERS_STRIPES},
    {"NULL", "null", NULL, false, FOLDERS_STRIPES},
    {"PROVENANCE", "null", NULL, false,
     FOLDERS_STRIPES}, /* every writer reports to a workflow's runner */
    {"VAR_MERGE", NULL, "use MPI or MPI_AGGREGATE", false, FOLDERS_STRIPES},
    {NULL, NULL, NULL, false, FOLDERS_STRIPES},
};

/* ADIOS's parameters that Weir has under another name. */
static const char *const renamed[][2] = {{"num_aggregators", "subfiles"}, {"max_versions", "keep"}};

/* Those that tune machinery which Weir does not have. */
static const char *const idle[] = {
    "verbose",
    "quiet",
    "logfile",
    "abort_on_error",
    "have_metadata_file",
    "local-fs",
    "color",
    "block_size",
    "random_offset",
    "threading",
    "merging_pgs",
    "aggregation_type",
    "aggregation_ratio",
    "subfiles",
    "queue_size",
    "app_id",
    "max_memory",
    "max_chunk_size",
    "poll_interval",
    "check_read_status",
    "enable_check_read_status",
    "cm_host",
    "cm_port",
    "max_client",
    "is_passive",
};

static void add_parameter(method_t *method, const char *text)
{
    size_t length = strcspn(text, "=");
    char *key = text_trim(text, length);
    const char *rest = text + length + (text[length] == '=');
    char *value = text_trim(rest, strlen(rest));
    const char *name = key;
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcasecmp(key, renamed[i][0]) == 0)
            name = renamed[i][1];
    if (strcasecmp(key, "pool") == 0) {
        free(method->pool);
        method->pool = text_copy(value);
    } else {
        list_add(&method->parameters, text_format("%s=%s", name, value));
    }
    free(key);
    free(value);
}

/* Takes every parameter `key` out, and gives the last one's value for the caller to free. */
static char *take_parameter(method_t *method, const char *key)
{
    char *value = NULL;
    size_t length = strlen(key);
    for (size_t i = method->parameters.count; i-- > 0;) {
        char *parameter = method->parameters.items[i];
        if (strncasecmp(parameter, key, length) != 0 || parameter[length] != '=')
            continue;
        value = value ? value : location_escape(parameter + length + 1);
        list_remove(&method->parameters, parameter);
        free(parameter);
    }
    return value;
}

static bool says(const char *value, const char *text)
{
    return value && strcmp(value, text) == 0;
}

/* As for Lustre, 0 is the folder's own setting, and a count of -1 is every target. */
static void take_stripes(method_t *method)
{
    char *count = take_parameter(method, "stripe_count");
    char *size = take_parameter(method, "stripe_size");
    char *striping = take_parameter(method, "striping");
    bool is_off = says(striping, "0");
    method->striping = is_off || count ? FOLDERS_STRIPES : method->kind->striping;
    if (!is_off && says(count, "-1"))
        text_append(&method->stripes, "stripe_count=%d", WEIR_MAX_STRIPES);
    else if (!is_off && count && !says(count, "0"))
        text_append(&method->stripes, "stripe_count=%s", count);
    if (!is_off && size && !says(size, "0"))
        text_append(&method->stripes, "%sstripe_size=%s", method->stripes ? "&" : "", size);
    free(count);
    free(size);
    free(striping);
}

/* Without num_aggregators, ADIOS has a subfile for each target. */
static void count_subfiles(method_t *method)
{
    char *targets = take_parameter(method, "num_ost"), *given = take_parameter(method, "subfiles");
    if (given || targets)
        list_add(&method->parameters, text_format("subfiles=%s", given ? given : targets));
    free(targets);
    free(given);
}

int method_parse(const char *name, const char *parameters, const char *base_path, method_t **result)
{
    const method_kind_t *kind = method_kinds;
    while (kind->name && (!name || strcasecmp(kind->name, name) != 0))
        kind++;
    if (!kind->name)
        return fail(err_invalid_write_method,
                    "the method '%s' is unknown; among those known are MPI, POSIX, FLEXPATH, "
                    "DATASPACES and NULL",
                    name ? name : "");
    if (!kind->engine)
        return fail(err_invalid_write_method, "the method %s is not supported; %s", kind->name,
                    kind->options);
    method_t *method = *result = zeroed(1, sizeof *method);
    method->kind = kind;
    method->base_path = text_copy(base_path);
    if (kind->options)
        add_parameter(method, kind->options);
    list_t items = list_split(parameters, ";,\r\n");
    for (size_t i = 0; i < items.count; i++)
        add_parameter(method, items.items[i]);
    list_free(&items, free);
    take_stripes(method);
    count_subfiles(method);
    return 0;
}

int method_select(group_t *group, const char *name, const char *parameters, const char *base_path)
{
    method_t *method;
    TRY(method_parse(name, parameters, base_path, &method));
    list_add(&group->methods, method);
    group->storage_version++;
    return 0;
}

void method_free(void *item)
{
    method_t *method = item;
    if (!method)
        return;
    list_free(&method->parameters, free);
    free(method->base_path);
    free(method->pool);
    free(method->stripes);
    free(method);
}

char *location_escape(const char *text)
{
    return text_escape(text, " ?&,:;#\"'\\");
}

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

char *method_place(const method_t *method, const char *name)
{
    const char *engine = method->kind->engine;
    if (strcmp(engine, "null") == 0)
        return text_copy("null:");
    char *path = path_join(method->base_path, name), *escaped = location_escape(path), *place;
    if (strcmp(engine, "pool") == 0) {
        const char *pool = method->pool ? method->pool : getenv("WEIR_ADIOS_POOL");
        char *pool_text = location_escape(is_blank(pool) ? DEFAULT_POOL : pool);
        /* The name in a pool is one word. */
        for (char *slash = escaped; (slash = strchr(slash, '/'));)
            *slash = '_';
        place = text_format("pool:%s/%s", pool_text, escaped);
        free(pool_text);
    } else {
        bool is_native = strcmp(engine, "bp") == 0 && ends_with(path, ".weir");
        place = text_format("%s:%s", is_native ? "file" : engine, escaped);
    }
    free(path);
    free(escaped);
    return place;
}

static bool is_idle(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        if (strcasecmp(key, idle[i]) == 0)
            return true;
    return false;
}

void method_options(const method_t *method, const weir_location_t *location, char **options,
                    char **unknown)
{
    for (size_t i = 0; i < method->parameters.count; i++) {
        const char *parameter = method->parameters.items[i];
        size_t length = strcspn(parameter, "=");
        char *key = text_trim(parameter, length), *value = location_escape(parameter + length + 1);
        bool is_moot = strcasecmp(key, "subfiles") == 0 && !method->kind->has_subfiles;
        if (weir_find_setting(location, key) && !is_moot)
            text_append(options, "%s%s=%s", *options ? "&" : "", key, value);
        else if (!is_idle(key))
            text_append(unknown, "%s%s", *unknown ? ", " : "", key);
        free(key);
        free(value);
    }
}
