/* What a steered program can be told to do. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "program.h"

/* Writers hold rows of the field and readers take columns, so each needs all of the others. */
enum { COLUMNS = 128, ROW_BYTES = COLUMNS * sizeof(uint64_t) };
enum { EVEN_STEPS = 1, ODD_STEPS = 2 };

static struct {
    int rank, ranks;
    weir_options_t options;
    weir_writer_t *writer;
    weir_reader_t *reader;
    uint64_t rows, extra_rows; /* of every rank, and of the last one besides */
    int reserving;
    report_t report;
    const uint64_t *borrowed;
    weir_box_t borrowed_box;
    uint64_t borrowed_step;
} my;

static uint64_t value_at(uint64_t step, const weir_box_t *box, uint64_t nth)
{
    uint64_t row = box->start[0] + nth / box->count[1];
    return step << 40 | (row * COLUMNS + box->start[1] + nth % box->count[1]);
}

static uint64_t cells_in(const weir_box_t *box)
{
    return box->count[0] * box->count[1];
}

static void require_field(const uint64_t *values, uint64_t step, const weir_box_t *box)
{
    for (uint64_t nth = 0; nth < cells_in(box); nth++)
        if (values[nth] != value_at(step, box, nth))
            fail_msg("step %" PRIu64 " has %#" PRIx64 " in place of %#" PRIx64, step, values[nth],
                     value_at(step, box, nth));
}

static weir_status_t open_writer(const char *location)
{
    return weir_writer_open(&my.writer, location, &my.options);
}

/* "size KIB [EXTRA]": what each rank writes in a step, and what the last writes besides. */
static weir_status_t set_size(const char *sizes)
{
    char *rest;
    my.rows = strtoull(sizes, &rest, 10);
    my.extra_rows = strtoull(rest, NULL, 10);
    return WEIR_OK;
}

/* Adds a constant and an attribute to the step. */
static weir_status_t describe(const char *unused)
{
    (void)unused;
    weir_box_t box = {1, {(uint64_t)my.ranks}, {(uint64_t)my.rank}, {1}};
    REQUIRE_OK(weir_set_constant(my.writer, "mesh"));
    REQUIRE_OK(weir_set_text(my.writer, "field", "units", "K"));
    return weir_write(my.writer, "mesh", WEIR_I32, &box, &my.rank);
}

/* "reserve always" or "reserve never". Otherwise odd steps are filled in place. */
static weir_status_t set_reserving(const char *when)
{
    my.reserving = strcmp(when, "always") == 0 ? EVEN_STEPS | ODD_STEPS : 0;
    return WEIR_OK;
}

/* Writes this rank's rows. */
static weir_status_t stage(const char *unused)
{
    (void)unused;
    uint64_t step = my.report.counters.committed;
    weir_box_t box = {2,
                      {my.rows * (uint64_t)my.ranks + my.extra_rows, COLUMNS},
                      {my.rows * (uint64_t)my.rank, 0},
                      {my.rows + (my.rank == my.ranks - 1 ? my.extra_rows : 0), COLUMNS}};
    void *buffer = my.reserving & (step % 2 ? ODD_STEPS : EVEN_STEPS)
                       ? NULL
                       : malloc(box.count[0] * ROW_BYTES);
    void *values = buffer;
    weir_status_t status =
        buffer ? WEIR_OK : weir_reserve(my.writer, "field", WEIR_U64, &box, &values);
    for (uint64_t nth = 0; status == WEIR_OK && nth < cells_in(&box); nth++)
        ((uint64_t *)values)[nth] = value_at(step, &box, nth);
    if (buffer)
        status = weir_write(my.writer, "field", WEIR_U64, &box, buffer);
    free(buffer);
    return status;
}

static weir_status_t commit(const char *unused)
{
    (void)unused;
    weir_status_t status = weir_commit(my.writer);
    if (status == WEIR_OK)
        REQUIRE_OK(weir_writer_counters(my.writer, &my.report.counters));
    return status;
}

/* "write N": stages and commits so many steps. A failure to stage shows in the commit. */
static weir_status_t write_steps(const char *count)
{
    weir_status_t status = WEIR_OK;
    for (long left = strtol(count, NULL, 10); left > 0 && status == WEIR_OK; left--) {
        (void)stage("");
        status = commit("");
    }
    return status;
}

static weir_status_t compute(const char *unused)
{
    (void)unused;
    weir_begin_computation(my.writer);
    return WEIR_OK;
}

static weir_status_t communicate(const char *unused)
{
    (void)unused;
    weir_end_computation(my.writer);
    return WEIR_OK;
}

static weir_status_t close_writer(const char *unused)
{
    (void)unused;
    weir_status_t status = weir_writer_close(my.writer);
    my.writer = NULL;
    return status;
}

static weir_status_t open_reader(const char *location)
{
    return weir_reader_open(&my.reader, location, &my.options);
}

/* "next [SECONDS]" */
static weir_status_t next(const char *seconds)
{
    weir_status_t status =
        weir_next_step(my.reader, *seconds ? strtod(seconds, NULL) : WEIR_FOREVER);
    if (status != WEIR_OK)
        return status;
    uint64_t step = weir_current_step(my.reader)->index;
    REQUIRE(my.report.taken == 0 || step > my.report.step);
    my.report.step = step;
    my.report.taken++;
    my.report.digest = my.report.digest * 1000003 + step;
    return WEIR_OK;
}

static const weir_variable_t *find(const char *name)
{
    const weir_variable_t *variable;
    REQUIRE_OK(weir_find_variable(my.reader, name, &variable));
    return variable;
}

/* Reads this rank's columns. The read may fail, but wrong values end the program. */
static weir_status_t check(const char *unused)
{
    (void)unused;
    uint64_t columns = COLUMNS / (uint64_t)my.ranks;
    weir_box_t box = {2, {0}, {0, columns * (uint64_t)my.rank}, {find("field")->shape[0], columns}};
    size_t bytes = cells_in(&box) * sizeof(uint64_t);
    uint64_t *values = malloc(bytes);
    REQUIRE(values);
    weir_status_t status = weir_read(my.reader, "field", WEIR_U64, &box, values, bytes);
    if (status == WEIR_OK)
        require_field(values, my.report.step, &box);
    free(values);
    return status;
}

static weir_status_t check_description(const char *unused)
{
    (void)unused;
    int32_t mesh[MOST_RANKS];
    const weir_attribute_t *units;
    REQUIRE_OK(weir_find_attribute(my.reader, "field", "units", &units));
    REQUIRE_TEXT(*(const char *const *)units->data, "K");
    weir_status_t status = weir_read(my.reader, "mesh", WEIR_I32, NULL, mesh, sizeof mesh);
    for (uint64_t rank = 0; status == WEIR_OK && rank < find("mesh")->shape[0]; rank++)
        REQUIRE_EQUAL(mesh[rank], rank);
    return status;
}

/* Takes and checks steps until there are none. An observer may find that a step has gone. */
static weir_status_t drain(const char *role)
{
    weir_status_t status;
    while ((status = next("")) == WEIR_OK) {
        status = check("");
        if (status != WEIR_PEER_LOST && !(status == WEIR_NOT_FOUND && *role))
            REQUIRE_OK(status);
    }
    return status;
}

static weir_status_t check_borrowed(const char *unused)
{
    (void)unused;
    require_field(my.borrowed, my.borrowed_step, &my.borrowed_box);
    return WEIR_OK;
}

/* Borrows the box of one block, counting back from the last. */
static weir_status_t borrow(const char *unused)
{
    const weir_variable_t *field = find("field");
    size_t last = field->block_count - 1;
    const weir_block_t *block = field->blocks[last - (size_t)my.rank % field->block_count];
    const void *lent = NULL;
    my.borrowed_box = (weir_box_t){2, {0}, {block->start[0], 0}, {block->count[0], COLUMNS}};
    my.borrowed_step = my.report.step;
    weir_status_t status = weir_borrow(my.reader, "field", WEIR_U64, &my.borrowed_box, &lent);
    my.borrowed = lent;
    return status == WEIR_OK ? check_borrowed(unused) : status;
}

/* "check-mapping r--s": the permissions of the memory that was borrowed. */
static weir_status_t check_mapping(const char *permissions)
{
    char line[512];
    char *rest = NULL;
    FILE *maps = fopen("/proc/self/maps", "re");
    REQUIRE(maps);
    do
        REQUIRE(fgets(line, sizeof line, maps));
    while (strtoull(strchr(line, '-') + 1, &rest, 16) <= (uintptr_t)my.borrowed);
    fclose(maps);
    rest[5] = '\0';
    REQUIRE_TEXT(rest + 1, permissions);
    return WEIR_OK;
}

static weir_status_t release(const char *unused)
{
    (void)unused;
    return weir_release_step(my.reader);
}

static weir_status_t close_reader(const char *unused)
{
    (void)unused;
    weir_status_t status = weir_reader_close(my.reader);
    my.reader = NULL;
    return status;
}

static weir_status_t log_to(const char *path)
{
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    REQUIRE(log >= 0 && dup2(log, STDERR_FILENO) >= 0 && close(log) == 0);
    return WEIR_OK;
}

/* "join-network PID": moves to the network namespace of that process. */
static weir_status_t join_network(const char *pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/ns/net", pid);
    int network = open(path, O_RDONLY | O_CLOEXEC);
    enter_network(network);
    close(network);
    return WEIR_OK;
}

static const struct command {
    const char *name;
    weir_status_t (*run)(const char *argument);
    bool collective;
} commands[] = {
    {"open-writer", open_writer, true},
    {"size", set_size, false},
    {"reserve", set_reserving, false},
    {"describe", describe, false},
    {"stage", stage, false},
    {"commit", commit, true},
    {"write", write_steps, true},
    {"compute", compute, false},
    {"communicate", communicate, false},
    {"close-writer", close_writer, true},
    {"open-reader", open_reader, true},
    {"next", next, true},
    {"check", check, false},
    {"check-description", check_description, false},
    {"drain", drain, true},
    {"borrow", borrow, false},
    {"check-borrowed", check_borrowed, false},
    {"check-mapping", check_mapping, false},
    {"release", release, true},
    {"close-reader", close_reader, true},
    {"log-to", log_to, false},
    {"join-network", join_network, false},
};

static void carry_out(char *line)
{
    const char *name = strsep(&line, " ");
    const struct command *command = commands;
    while (strcmp(command->name, name) != 0)
        REQUIRE(++command < commands + COUNT_OF(commands));
    weir_status_t status = command->run(line ? line : "");
    const weir_counters_t *counters = &my.report.counters;
    tell_parent("%c%d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64
                " %" PRIu64 " %s",
                command->collective ? 'C' : 'L', status, counters->committed, counters->dropped,
                counters->discarded, counters->spilled, my.report.step, my.report.taken,
                my.report.digest, status == WEIR_OK ? "" : weir_last_error());
}

void obey(weir_group_t group, int rank, int ranks, void *unused)
{
    (void)unused;
    my.rank = rank;
    my.ranks = ranks;
    my.options = (weir_options_t)WEIR_OPTIONS_INIT;
    if (ranks > 1)
        my.options.group = group;
    my.reserving = ODD_STEPS;
    my.rows = STEP_BYTES / ROW_BYTES;
    my.report.counters.size = sizeof my.report.counters;
    for (const char *line; (line = parent_line()) && strcmp(line, "exit") != 0;) {
        char copy[512];
        snprintf(copy, sizeof copy, "%s", line);
        carry_out(copy);
    }
    weir_writer_abort(my.writer);
    REQUIRE_OK(weir_reader_close(my.reader));
}
