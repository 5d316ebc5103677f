#include "series.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROWS = 6, MESH_POINTS = 5, LONGEST_HISTORY = 4096 };

static double value_at(char run, uint64_t step, uint64_t element)
{
    return (double)(run * 1000003 + step * 1009 + element);
}

static void fill(double *values, uint64_t count, char run, uint64_t step, uint64_t first)
{
    for (uint64_t i = 0; i < count; i++)
        values[i] = value_at(run, step, first + i);
}

static int pretended_nodes = 1, pretended_node;

void pretend_nodes(int nodes)
{
    pretended_nodes = nodes;
}

/* Takes the place of libc's, which is how Weir tells one node's ranks from another's. */
int gethostname(char *name, size_t size)
{
    snprintf(name, size, "node%d", pretended_node);
    return 0;
}

weir_writer_t *series_open(const series_t *series)
{
    pretended_node = series->rank % pretended_nodes;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = series->group;
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, series->location, &options));
    return writer;
}

static void put_mesh(weir_writer_t *writer)
{
    double mesh[MESH_POINTS];
    fill(mesh, MESH_POINTS, 0, 0, 0);
    weir_box_t box = {.ndim = 1, .shape = {MESH_POINTS}, .count = {MESH_POINTS}};
    REQUIRE_OK(weir_set_constant(writer, "mesh"));
    REQUIRE_OK(weir_write(writer, "mesh", WEIR_F64, &box, mesh));
    REQUIRE_OK(weir_set_text(writer, "T", "units", "K"));
}

weir_status_t series_put(weir_writer_t *writer, const series_t *series, uint64_t step)
{
    uint64_t rank = (uint64_t)series->rank;
    uint64_t ranks = series->ranks ? (uint64_t)series->ranks : 1;
    uint64_t columns = series->columns ? series->columns : 4;
    if (rank == 0)
        REQUIRE_OK(weir_write(writer, "run", WEIR_I8, NULL, &series->run));
    if (rank == ranks - 1 && step == 0)
        put_mesh(writer);
    uint64_t first = ROWS * rank / ranks;
    uint64_t rows = ROWS * (rank + 1) / ranks - first;
    if (rows == 0)
        return WEIR_OK;
    double *values = malloc(rows * columns * sizeof *values);
    REQUIRE(values);
    fill(values, rows * columns, series->run, step, first * columns);
    weir_box_t box = {2, {ROWS, columns}, {first, 0}, {rows, columns}};
    weir_status_t status = weir_write(writer, "T", WEIR_F64, &box, values);
    free(values);
    return status;
}

weir_writer_t *series_begin(const series_t *series)
{
    weir_writer_t *writer = series_open(series);
    for (uint64_t step = series->first; step < series->end; step++) {
        REQUIRE_OK(series_put(writer, series, step));
        REQUIRE_OK(weir_commit(writer));
    }
    return writer;
}

void write_series(const char *location, char run, uint64_t first, uint64_t end)
{
    series_t series = {.location = location, .run = run, .first = first, .end = end};
    REQUIRE_OK(weir_writer_close(series_begin(&series)));
}

static void write_as_rank(weir_group_t group, int rank, int ranks, void *argument)
{
    series_t *series = argument;
    series->group = group;
    series->rank = rank;
    series->ranks = ranks;
    REQUIRE_OK(weir_writer_close(series_begin(series)));
}

void write_series_on(int ranks, series_t series)
{
    child_t children[64];
    spawn_ranks(children, ranks, write_as_rank, &series);
    join_children(children, ranks);
    forget_cached_names();
}

static void obey(void *argument)
{
    const series_t *series = argument;
    weir_writer_t *writer = series_begin(series);
    uint64_t step = series->end;
    bool put = false;
    tell_parent("ready");
    for (const char *line; (line = parent_line()) && strcmp(line, "close") != 0;) {
        weir_status_t status = put ? WEIR_OK : series_put(writer, series, step);
        put = strcmp(line, "put") == 0;
        if (!put && (status = weir_commit(writer)) == WEIR_OK)
            step++;
        tell_parent("%s", weir_status_name(status));
    }
    tell_parent("%s", weir_status_name(weir_writer_close(writer)));
}

child_t spawn_writer(series_t series)
{
    child_t writer = spawn(obey, &series);
    wait_for_line(&writer, "ready");
    forget_cached_names();
    return writer;
}

void order(const child_t *writer, const char *command, const char *answer)
{
    tell_child(writer, "%s", command);
    const char *line = next_line(writer);
    REQUIRE_TEXT(line ? line : "nothing", answer);
}

weir_reader_t *open_reader(const char *location)
{
    weir_reader_t *reader;
    forget_cached_names();
    REQUIRE_OK(weir_reader_open(&reader, location, NULL));
    return reader;
}

static weir_status_t check_array(weir_reader_t *reader, const char *name, char run, uint64_t step)
{
    const weir_variable_t *variable;
    const void *data;
    REQUIRE_OK(weir_find_variable(reader, name, &variable));
    weir_status_t status = weir_borrow(reader, name, WEIR_F64, NULL, &data);
    for (uint64_t i = 0; status == WEIR_OK && i < variable->bytes / sizeof(double); i++)
        REQUIRE(((const double *)data)[i] == value_at(run, step, i));
    return status;
}

char check_step(weir_reader_t *reader)
{
    const weir_attribute_t *units;
    REQUIRE_OK(weir_find_attribute(reader, "T", "units", &units));
    REQUIRE_TEXT(*(const char *const *)units->data, "K");
    char run;
    weir_status_t status = weir_read(reader, "run", WEIR_I8, NULL, &run, sizeof run);
    if (status == WEIR_OK)
        status = check_array(reader, "T", run, weir_current_step(reader)->index);
    if (status == WEIR_OK)
        status = check_array(reader, "mesh", 0, 0);
    return (char)(status == WEIR_OK ? run : status == WEIR_CORRUPT ? '!' : 'x');
}

const char *read_on(weir_reader_t *reader, double timeout)
{
    static char text[LONGEST_HISTORY];
    size_t length = 0;
    weir_status_t status;
    while ((status = weir_next_step(reader, timeout)) == WEIR_OK || status == WEIR_CORRUPT) {
        REQUIRE(length < sizeof text - 2);
        text[length++] = (char)(status == WEIR_OK ? check_step(reader) : '!');
    }
    text[length++] = (char)(status == WEIR_END         ? '.'
                            : status == WEIR_PEER_LOST ? '?'
                            : status == WEIR_TIMEOUT   ? '~'
                                                       : 'x');
    text[length] = '\0';
    return text;
}

const char *history(const char *location, bool patient)
{
    weir_reader_t *reader = open_reader(location);
    const char *text = read_on(reader, patient ? 30 : 0);
    REQUIRE_OK(weir_reader_close(reader));
    return text;
}

void forget_cached_names(void)
{
    unlink("no such name");
}

const char *part_of(const char *folder, const char *prefix)
{
    static char path[PATH_MAX];
    glob_t found;
    snprintf(path, sizeof path, "%s/%s*", folder, prefix);
    REQUIRE(glob(path, 0, NULL, &found) == 0);
    REQUIRE_EQUAL(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

int data_files_in(const char *folder)
{
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/data-*", folder);
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

uint64_t size_of(const char *path)
{
    struct stat info;
    REQUIRE(stat(path, &info) == 0);
    return (uint64_t)info.st_size;
}

void flip_bit(const char *path, uint64_t byte, int bit)
{
    FILE *file = fopen(path, "r+e");
    REQUIRE(file && fseek(file, (long)byte, SEEK_SET) == 0);
    int value = fgetc(file);
    REQUIRE(value != EOF && fseek(file, (long)byte, SEEK_SET) == 0);
    REQUIRE(fputc(value ^ 1 << bit, file) != EOF && fclose(file) == 0);
}

void write_file(const char *path, const void *data, size_t size)
{
    remove(path); /* ext4 flushes a file that is truncated and rewritten, which is slow */
    FILE *file = fopen(path, "we");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void copy_folder(const char *from, const char *to)
{
    char path[PATH_MAX];
    glob_t found;
    snprintf(path, sizeof path, "%s/*", from);
    REQUIRE(glob(path, 0, NULL, &found) == 0 && mkdir(to, 0777) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        size_t size;
        char *bytes = read_whole_file(found.gl_pathv[i], &size);
        snprintf(path, sizeof path, "%s/%s", to, basename(found.gl_pathv[i]));
        write_file(path, bytes, size);
        free(bytes);
    }
    globfree(&found);
}

uint64_t io_counter(const char *name)
{
    char line[64];
    FILE *file = fopen("/proc/self/io", "re");
    REQUIRE(file);
    do
        REQUIRE(fgets(line, sizeof line, file));
    while (strncmp(line, name, strlen(name)) != 0);
    fclose(file);
    return strtoull(line + strlen(name) + 1, NULL, 10);
}
