#include "web/server/dataset.h"

#include <fcntl.h>
#include <unistd.h>

#include "web/server/disk.h"
#include "web/server/program.h"
#include "web/server/revival.h"
#include "web/server/site.h"

#define PROBE_PATIENCE 60.0 /* seconds */
#define PEER_TIMEOUT "timeout=5s"

enum { MOST_IDLE = 6, MOST_PROBED = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct idle {
    source_t *source;
    double since;
} idle[MOST_IDLE];                           /* the newest first */
static _Atomic uint64_t probed[MOST_PROBED]; /* versions of the files that were found sound */

/* ---- Names ---- */

static dataset_kind_t kind_of(const char *name)
{
    return after_prefix(name, "stream:") ? DATASET_STREAM
           : after_prefix(name, "pool:") ? DATASET_POOL
                                         : DATASET_FILE;
}

weir_status_t dataset_find(dataset_t *dataset, const char *name)
{
    dataset->kind = kind_of(name);
    const char *path = dataset->kind == DATASET_STREAM ? strchr(name, ':') + 1 : name;
    if (dataset->kind == DATASET_POOL)
        path = strchr(name, '@') ? strchr(name, '@') + 1 : NULL;
    TRY(site_confine(path ? path : ".weir", &dataset->real));
    const char *relative = site_relative(dataset->real.s);
    if (!path)
        dataset->id = path_of("%s@%s", name, relative);
    else if (dataset->kind == DATASET_FILE && kind_of(relative) != DATASET_FILE)
        dataset->id = path_of("./%s", relative);
    else
        dataset->id = path_of("%.*s%s", (int)(path - name), name, relative);
    return *dataset->id.s ? WEIR_OK : fail(WEIR_INVALID, "the name of the data set is too long");
}

weir_status_t dataset_find_for(const viewer_t *viewer, dataset_t *dataset, const char *name)
{
    TRY(dataset_find(dataset, name));
    return viewer_check_data(viewer, dataset->id.s);
}

const char *dataset_format(const char *path)
{
    const char *ending = ending_of(path);
    return is_among(ending, "weir")         ? "weir"
           : is_among(ending, "nc nc4 cdf") ? "netcdf"
           : is_among(ending, "h5 hdf5")    ? "hdf5"
           : is_among(ending, "bp")         ? "bp"
                                            : NULL;
}

json_t *dataset_json(const char *id)
{
    dataset_kind_t kind = kind_of(id);
    const char *kind_name = (const char *const[]){"file", "stream", "pool"}[kind];
    const char *path = kind == DATASET_FILE ? id : strchr(id, ':') + 1;
    path_t name = path_of("%.*s", (int)strcspn(path, kind == DATASET_POOL ? "@" : ""), path);
    return OBJECT("id", text_json(id), "name", text_json(basename(name.s)), "kind",
                  json_string(kind_name), "format",
                  text_json(kind == DATASET_FILE ? dataset_format(id) : kind_name));
}

static void put_escaped(weir_buffer_t *out, const char *text)
{
    words_escape(out, text, SPECIAL_MARKS);
    put_bytes(out, "", 0);
}

void dataset_put_location(const dataset_t *dataset, const char *real, weir_buffer_t *out)
{
    if (dataset->kind == DATASET_POOL) {
        const char *path = after_prefix(dataset->id.s, "pool:");
        buffer_print(out, "pool:");
        put_escaped(out, path_of("%.*s", (int)strcspn(path, "@"), path).s);
        buffer_print(out, "?directory=");
    }
    buffer_print(out, "%s", dataset->kind == DATASET_STREAM ? "stream:" : "");
    put_escaped(out, real);
}

static weir_status_t put_location(const dataset_t *dataset, weir_buffer_t *out)
{
    dataset_put_location(dataset, dataset->real.s, out);
    if (dataset->kind != DATASET_FILE)
        buffer_print(out, "%c" PEER_TIMEOUT, dataset->kind == DATASET_POOL ? '&' : '?');
    return weir_buffer_status(out);
}

static path_t contact_of(const dataset_t *dataset)
{
    return path_of("%s.contact", dataset->real.s);
}

uint64_t dataset_version(const dataset_t *dataset)
{
    return dataset->kind == DATASET_POOL     ? 0
           : dataset->kind == DATASET_STREAM ? path_version(contact_of(dataset).s)
                                             : path_version(dataset->real.s);
}

bool dataset_is_streaming(const dataset_t *dataset)
{
    weir_buffer_t location = {0};
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = site.config;
    weir_stream_status_t *report = NULL;
    bool answers = site_check_links(contact_of(dataset).s) == WEIR_OK &&
                   put_location(dataset, &location) == WEIR_OK &&
                   weir_stream_status((char *)location.data, &options, &report) == WEIR_OK;
    free(report);
    weir_buffer_free(&location);
    return answers;
}

/* ---- HDF5, which follows references to other files, and crashes on some damage ---- */

static bool is_hdf5(const char *path)
{
    char magic[8];
    bool found = false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    for (off_t at = 0; fd >= 0 && !found && pread(fd, magic, sizeof magic, at) == sizeof magic;
         at = MAX(2 * at, 512))
        found = memcmp(magic, "\x89HDF\r\n\x1a\n", sizeof magic) == 0;
    if (fd >= 0)
        close(fd);
    return found;
}

static weir_status_t try_reading(const char *prefix, const char *real, const char *options)
{
    weir_buffer_t location = {0};
    buffer_print(&location, "%s", prefix);
    put_escaped(&location, real);
    buffer_print(&location, "%s", options);
    source_t *source = NULL;
    steps_t steps;
    weir_status_t status = weir_buffer_status(&location);
    if (status == WEIR_OK)
        status = source_open(&source, real, (char *)location.data, "/dev/null");
    if (status == WEIR_OK)
        status = source_steps(source, &steps);
    source_close(source);
    weir_buffer_free(&location);
    return status;
}

weir_status_t dataset_probe(const char *real)
{
    TRY(try_reading("hdf5:", real, "?external=refuse"));
    return try_reading("", real, "");
}

static weir_status_t probe_hdf5(const dataset_t *dataset, uint64_t version)
{
    _Atomic uint64_t *slot = &probed[version / 2 % MOST_PROBED];
    if (*slot == version)
        return WEIR_OK;
    outcome_t outcome;
    path_t word = path_of("probe=%s", dataset->real.s);
    weir_status_t status = program_run(NULL, (const char *const[]){site.program.s, word.s, NULL},
                                       NULL, PROBE_PATIENCE, &outcome);
    if (status == WEIR_OK)
        *slot = version;
    else if (outcome.output.size > 0 && outcome.exit.code > 0 && outcome.exit.code <= WEIR_DENIED)
        status = fail((weir_status_t)outcome.exit.code, "%s", (char *)outcome.output.data);
    else if (status == WEIR_PEER_LOST)
        status =
            fail(WEIR_CORRUPT, "'%s' is damaged: the HDF5 library crashes on it", dataset->id.s);
    weir_buffer_free(&outcome.output);
    return status;
}

/* ---- Readers ---- */

static weir_status_t check_inside(const dataset_t *dataset)
{
    const char *real = dataset->real.s;
    if (dataset->kind == DATASET_STREAM)
        return site_check_links(contact_of(dataset).s);
    if (access(real, F_OK) != 0)
        return fail_errno("cannot open '%s'", dataset->id.s);
    TRY(site_check_links(real));
    if (dataset->kind == DATASET_POOL)
        return WEIR_OK;
    /* What a BP file has beside it, and what a name without an ending would stand for. */
    static const char *const endings[] = {"dir", "weir-journal", "weir-writer", "weir"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        TRY(site_check_links(path_of("%s.%s", real, endings[i]).s));
    return WEIR_OK;
}

weir_status_t dataset_open(const dataset_t *dataset, source_t **source)
{
    static _Atomic uint64_t pool_readers;
    uint64_t version = dataset_version(dataset);
    *source = NULL;
    TRY(check_inside(dataset));
    bool is_fragile = dataset->kind == DATASET_FILE && is_hdf5(dataset->real.s);
    if (is_fragile) {
        TRY(probe_hdf5(dataset, version));
        revival_arm();
    }

    weir_buffer_t location = {0};
    weir_status_t status = put_location(dataset, &location);
    if (status == WEIR_OK)
        status = source_open(source, dataset->id.s, (char *)location.data, site.config);
    weir_buffer_free(&location);
    TRY(status);
    (*source)->is_fragile = is_fragile;
    /* A pool's reader fails once the steps are replaced, so it is its own version. */
    (*source)->version = dataset->kind == DATASET_POOL ? ++pool_readers : version;
    return WEIR_OK;
}

static source_t *take_idle(const char *id)
{
    source_t *found = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MOST_IDLE; i++) {
        if (!found && idle[i].source && strcmp(idle[i].source->name, id) == 0)
            found = idle[i].source;
        if (found)
            idle[i] = i + 1 < MOST_IDLE ? idle[i + 1] : (struct idle){0};
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static weir_status_t lend(void *request, const char *name, source_t **source)
{
    dataset_t dataset;
    TRY(dataset_find_for(&((const request_t *)request)->viewer, &dataset, name));
    while ((*source = take_idle(dataset.id.s))) {
        steps_t steps;
        if (dataset.kind == DATASET_POOL ? weir_release_step((*source)->reader) == WEIR_OK &&
                                               source_steps(*source, &steps) == WEIR_OK &&
                                               weir_current_step((*source)->reader)
                                         : (*source)->version == dataset_version(&dataset))
            return WEIR_OK;
        source_close(*source);
    }
    return dataset_open(&dataset, source);
}

static void take_back(source_t *source, bool sound)
{
    if (sound) {
        pthread_mutex_lock(&lock);
        source_t *oldest = idle[MOST_IDLE - 1].source;
        memmove(idle + 1, idle, (MOST_IDLE - 1) * sizeof *idle);
        idle[0] = (struct idle){source, clock_now()};
        pthread_mutex_unlock(&lock);
        source = oldest;
    }
    source_close(source);
}

static weir_status_t check_wanted(void *request)
{
    return request_check_wanted(request);
}

/* The server holds no lock, which would fail a simulation's next opening of its own file. */
static weir_status_t verify(const source_t *source)
{
    if (!source->is_fragile ||
        source->version == path_version(path_of("%s/%s", site.root.s, source->name).s))
        return WEIR_OK;
    return fail(WEIR_BUSY, "'%s' changed while it was being read; ask again", source->name);
}

opener_t dataset_opener(const request_t *request)
{
    return (opener_t){lend, take_back, check_wanted, (void *)request, verify};
}

void datasets_expire(double seconds)
{
    for (size_t i = MOST_IDLE; i-- > 0;) {
        pthread_mutex_lock(&lock);
        source_t *source = clock_now() - idle[i].since >= seconds ? idle[i].source : NULL;
        if (source)
            idle[i] = (struct idle){0};
        pthread_mutex_unlock(&lock);
        source_close(source);
    }
}
