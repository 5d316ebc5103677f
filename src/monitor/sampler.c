#include "monitor/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "monitor/metrics.h"
#include "monitor/reading.h"

/* A search costs more than the reading, and targets seldom come. */
enum { READS_PER_SEARCH = 30, SECONDS_PER_SEARCH = 60, MOST_KEPT = 256 };

const char *const class_names[CLASS_COUNT] = {"io",   "meta",      "load",   "rpc",
                                              "lock", "job_stats", "process"};

typedef struct source {
    const char *group; /* NULL: the folder above the file's own */
    const char *pattern;
    unsigned classes;
    parser_fn *parse;
    /* An open file of debugfs holds its module in the kernel. So only Linux's own may stay open,
     * and those that go when a target is unmounted. */
    bool may_keep;
} source_t;

/* Lustre has moved its files among these from version to version. */
#define LUSTRE "{proc/fs,sys/fs,sys/kernel/debug}/lustre/"
#define OF(name) (1u << CLASS_##name)

static const source_t sources[] = {
    {NULL, LUSTRE "{{llite,obdfilter}/*/stats,mdt/*/md_stats}", OF(IO) | OF(META), parse_stats,
     true},
    {NULL, LUSTRE "osc/*/stats", OF(IO) | OF(RPC), parse_stats, true},
    {NULL, LUSTRE "mdc/*/stats", OF(RPC), parse_stats, true},
    {"service", LUSTRE "{ost/OSS,mds/MDS,mgs/MGS}/*/stats", OF(RPC), parse_stats, false},
    {"ldlm", LUSTRE "ldlm/services/*/stats", OF(LOCK), parse_stats, false},
    {"ldlm", LUSTRE "ldlm/namespaces/*/lock_count", OF(LOCK), parse_value, true},
    {"job_stats", LUSTRE "{obdfilter,mdt}/*/job_stats", OF(JOB_STATS), parse_job_stats, false},
    {"target", LUSTRE "{osd-*/*/{kbytes,files}{total,free},{obdfilter,mdt,mgs}/*/num_exports}",
     OF(LOAD), parse_value, true},
    {"health", LUSTRE "health_check", OF(LOAD), parse_health, false},
    {"lnet", "{proc/sys,sys/kernel/debug}/lnet/stats", OF(IO) | OF(RPC), parse_lnet, false},
    {"cpu", "proc/stat", OF(LOAD), parse_cpu, true},
    {"cpu", "proc/loadavg", OF(LOAD), parse_load, true},
    {"memory", "proc/meminfo", OF(LOAD), parse_memory, true},
    {"disk", "proc/diskstats", OF(LOAD), parse_disks, true},
    {"network", "proc/net/dev", OF(LOAD), parse_network, true},
    /* A process's own file would gain all of a child's I/O at the instant that it is reaped. */
    {"process", "proc/[0-9]*/task/*", OF(PROCESS), parse_process, false},
};

_Static_assert(COUNT_OF(sources) == COUNT_OF(((sampler_t *)0)->files), "a list for each source");

weir_status_t classes_parse(const char *list, unsigned *classes)
{
    *classes = list ? 0 : ALL_CLASSES;
    for (size_t length; list && (length = strcspn(list += strspn(list, ", "), ", "));) {
        unsigned class = 0;
        while (class < CLASS_COUNT && !word_is(list, length, class_names[class]))
            class ++;
        if (class == CLASS_COUNT)
            return fail(WEIR_INVALID,
                        "'%.*s' is not a class: io, meta, load, rpc, lock, job_stats or process",
                        (int)length, list);
        *classes |= 1u << class;
        list += length;
    }
    return *classes ? WEIR_OK : fail(WEIR_INVALID, "the list of classes is empty");
}

weir_status_t sampler_open(sampler_t *sampler, const weir_monitor_options_t *options)
{
    const char *root = options->root ? options->root : "/";
    char path[PATH_MAX + 8];
    if (!realpath(root, sampler->root))
        return fail_errno("cannot read the root '%s'", root);
    snprintf(path, sizeof path, "%s/proc", sampler->root);
    bool has_proc = access(path, F_OK) == 0;
    snprintf(path, sizeof path, "%s/sys", sampler->root);
    if (!has_proc && access(path, F_OK) != 0)
        return fail(WEIR_NOT_FOUND, "the root '%s' holds neither proc/ nor sys/", root);
    if (is(sampler->root, "/"))
        *sampler->root = 0;
    field_clean(sampler->host, options->host ? options->host : host_name().s);
    return WEIR_OK;
}

static void let_go(sampler_t *sampler, found_t *file)
{
    if (file->fd >= 0) {
        close(file->fd);
        sampler->kept--;
    }
    file->fd = -1;
}

void sampler_keep(sampler_t *sampler, unsigned classes)
{
    for (size_t i = 0; classes != sampler->frequent && i < COUNT_OF(sources); i++)
        for (size_t j = 0; j < sampler->files[i].count; j++)
            let_go(sampler, &sampler->files[i].items[j]);
    sampler->frequent = classes;
}

static void forget(sampler_t *sampler, size_t source)
{
    for (size_t i = 0; i < sampler->files[source].count; i++) {
        let_go(sampler, &sampler->files[source].items[i]);
        free(sampler->files[source].items[i].path);
    }
    sampler->files[source].count = 0;
}

void sampler_close(sampler_t *sampler)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        forget(sampler, i);
        free(sampler->files[i].items);
    }
    sheet_free(&sampler->warned);
}

/* Where the last `count` parts of a path begin. */
static char *path_tail(char *path, int count)
{
    char *at = path + strlen(path);
    while (at > path && (at[-1] != '/' || --count > 0))
        at--;
    return at;
}

static void search(sampler_t *sampler, size_t source)
{
    char pattern[2 * PATH_MAX + 128], *end = pattern;
    for (const char *at = sampler->root; *at; *end++ = *at++)
        if (strchr("\\*?[]{},", *at))
            *end++ = '\\';
    sprintf(end, "/%s", sources[source].pattern);
    forget(sampler, source);
    bool is_process = sources[source].parse == parse_process;
    glob_t paths = {0};
    names_t seen = {0};
    glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char *path = paths.gl_pathv[i], *tail = path_tail(path, 3);
        /* A server's links to its OSTs are no client's, and one file may stand in two places. */
        if ((after(tail, "osc/") && strstr(tail, "-osc-MDT")) || names_find(&seen, tail))
            continue;
        found_t file = {.fd = -1};
        /* glob() would examine each thread's file, which costs as much as reading it. */
        if (asprintf(&file.path, "%s%s", path, is_process ? "/io" : "") < 0)
            continue;
        if (names_set(&seen, tail, tail) != WEIR_OK || !ARRAY_PUSH(sampler->files[source], file))
            free(file.path);
    }
    names_free(&seen);
    globfree(&paths);
    sampler->searched_at[source] = clock_now();
    sampler->reads_left[source] = is_process ? 1 : READS_PER_SEARCH;
}

/* Begins to read a file that was kept open. The kernel's fail once their target has gone, and a
 * plain one may have been replaced. */
static bool read_again(reading_t *reading, int fd)
{
    struct stat info;
    sampler_t *sampler = reading->sampler;
    ssize_t got = fd >= 0 && fstat(fd, &info) == 0 && info.st_nlink > 0
                      ? pread(fd, sampler->text, sizeof sampler->text - 1, 0)
                      : 0;
    reading->offset = MAX(got, 0);
    reading->end = (size_t)reading->offset;
    return got > 0;
}

static void read_file(reading_t reading, const source_t *source, found_t *file)
{
    sampler_t *sampler = reading.sampler;
    char *path = file->path;
    char tail[3 * (NAME_MAX + 1)], *rest = tail;
    const char *end = path_tail(path, 3);
    *(char *)mempcpy(tail, end, strnlen(end, sizeof tail - 1)) = 0;
    const char *above = strsep(&rest, "/"), *folder = strsep(&rest, "/");
    reading.path = path;
    reading.group = source->group ? source->group : above;
    reading.name = folder;
    reading.classes &= source->classes;
    reading.at = clock_now();
    if (!read_again(&reading, file->fd)) {
        let_go(sampler, file);
        file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        sampler->kept += file->fd >= 0;
    }
    reading.fd = file->fd;
    if (reading.fd >= 0) {
        source->parse(&reading);
        if (!source->may_keep || !(source->classes & sampler->frequent) ||
            sampler->kept > MOST_KEPT)
            let_go(sampler, file);
    } else if (errno != ENOENT && source->parse != parse_process) {
        complain(&reading, strerror(errno));
    }
}

static void read_all(reading_t reading)
{
    sampler_t *sampler = reading.sampler;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (!(sources[i].classes & reading.classes))
            continue;
        if (reading.is_dump || sampler->reads_left[i] == 0 ||
            clock_now() > sampler->searched_at[i] + SECONDS_PER_SEARCH)
            search(sampler, i);
        sampler->reads_left[i]--;
        for (size_t j = 0; j < sampler->files[i].count; j++)
            read_file(reading, &sources[i], &sampler->files[i].items[j]);
    }
}

void sampler_read(sampler_t *sampler, unsigned classes, sheet_t out[CLASS_COUNT])
{
    read_all((reading_t){sampler, .classes = classes, .out = out});
}

void sampler_dump(sampler_t *sampler, unsigned classes, weir_buffer_t *rows)
{
    sheet_t all = {0};
    read_all((reading_t){sampler, .classes = classes, .out = &all, .is_dump = true});
    sheet_sort(&all);
    for (size_t i = 0; i < all.entries.count; i++)
        metrics_put_row(rows, all.entries.items[i], sampler->host, "", "");
    rows->failed |= all.failed;
    sheet_free(&all);
}

weir_status_t weir_monitor_sample(const weir_monitor_options_t *given,
                                  const weir_metrics_t **metrics)
{
    weir_monitor_options_t options = {0};
    sampler_t sampler = {0};
    unsigned classes;
    *metrics = NULL;
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_MONITOR"));
    TRY(classes_parse(options.classes, &classes));
    TRY(sampler_open(&sampler, &options));
    weir_buffer_t out = {0};
    metrics_put_head(&out, &(weir_metrics_t){.time = clock_wall()});
    sampler_dump(&sampler, classes, &out);
    sampler_close(&sampler);
    return metrics_from(&out, metrics);
}
