/* Makes the calls that its arguments name, in order, on $RANKS ranks:
 *
 *   to=NAME, from=NAME   open the writer or a reader; each close and detach ends one
 *   commit=N             N steps. In its k-th, rank r writes T = {k + r, k + r + 2}, P = {-k, -k},
 *                        n = k, and dt = what that is steered to, or 1
 *   wide=N               from now on, each step that it writes or follows has N more: w0, w1, ...
 *   label=TEXT           sets T's attribute `units`
 *   labels               sets attributes of every kind; crowd=N sets N more
 *   next, seek=N         move the reader
 *   read=VAR             on the last rank alone
 *   each=VAR             reads it in every step that is left; relay=VAR also commits one for each
 *   touch=FILE, await=FILE, say=NAME, flush, die */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/weir.h>

#include "support/harness.h"

typedef struct actor {
    weir_options_t options;
    int rank, ranks;
    weir_writer_t *writer;
    weir_reader_t *reader;
    int64_t commits, width;
} actor_t;

typedef struct name {
    char s[32];
} name_t;

static name_t numbered(char letter, int64_t number)
{
    name_t name;
    snprintf(name.s, sizeof name.s, "%c%d", letter, (int)number);
    return name;
}

static void commit(actor_t *self)
{
    double k = (double)self->commits, dt = 1;
    uint64_t rank = (uint64_t)self->rank;
    weir_box_t box = {
        .ndim = 1, .shape = {2 * (uint64_t)self->ranks}, .start = {2 * rank}, .count = {2}};
    weir_status_t status = weir_steering(self->writer, "dt", &dt);
    REQUIRE(status == WEIR_OK || status == WEIR_NOT_FOUND);
    REQUIRE_OK(weir_write(self->writer, "T", WEIR_F64, &box,
                          (double[]){k + self->rank, k + self->rank + 2}));
    double *reserved;
    REQUIRE_OK(weir_reserve(self->writer, "P", WEIR_F64, &box, (void **)&reserved));
    reserved[0] = reserved[1] = -k;
    REQUIRE_OK(weir_write(self->writer, "dt", WEIR_F64, &box, (double[]){dt, dt}));
    REQUIRE_OK(weir_write(self->writer, "n", WEIR_I64, NULL, &self->commits));
    for (int64_t i = 0; i < self->width; i++)
        REQUIRE_OK(
            weir_write(self->writer, numbered('w', i).s, WEIR_F64, &box, (double[]){k, k + 1}));
    REQUIRE_OK(weir_set_time(self->writer, k / 2));
    REQUIRE_OK(weir_commit(self->writer));
    self->commits++;
}

static void read_variable(actor_t *self, const char *name)
{
    double values[64];
    if (self->rank == self->ranks - 1)
        REQUIRE_OK(weir_read(self->reader, name, WEIR_F64, NULL, values, sizeof values));
}

static void follow(actor_t *self, const char *name, bool relays)
{
    for (weir_status_t status; (status = weir_next_step(self->reader, WEIR_FOREVER)) != WEIR_END;) {
        REQUIRE_OK(status);
        read_variable(self, name);
        for (int64_t i = 0; i < self->width; i++)
            read_variable(self, numbered('w', i).s);
        if (relays)
            commit(self);
    }
}

static void say(const actor_t *self, const char *name)
{
    double number = -1;
    const char *text = weir_steering_text(self->writer, name);
    weir_status_t status = weir_steering(self->writer, name, &number);
    printf("%s %g %s\n", text ? text : "none", number, weir_status_name(status));
    fflush(stdout);
}

static void set_labels(const actor_t *self)
{
    static const uint16_t many[3000] = {7};
    const weir_attribute_t all[] = {
        {"small", WEIR_I8, true, 2, (int8_t[]){-128, 127}},
        {"least", WEIR_I64, false, 1, &(int64_t){INT64_MIN}},
        {"most", WEIR_U64, true, 2, (uint64_t[]){INT64_MAX, UINT64_MAX}},
        {"tenth", WEIR_F32, false, 1, &(float){0.1F}},
        {"odd", WEIR_F64, true, 3, (double[]){NAN, -INFINITY, 2}},
        {"wave", WEIR_C64, false, 1, (float[]){1, -2}},
        {"words", WEIR_STRING, true, 3, (const char *[]){"a", "", "\xff\033"}},
        {"letters", WEIR_CHAR, true, 2, "ab"},
        {"none", WEIR_I32, true, 0, NULL},
        {"many", WEIR_U16, true, 3000, many},
        {"api_token", WEIR_STRING, false, 1, (const char *[]){"hunter2"}},
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        REQUIRE_OK(weir_set_attribute(self->writer, NULL, &all[i]));
}

static void set_crowd(const actor_t *self, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        name_t name = numbered('a', i);
        REQUIRE_OK(weir_set_attribute(self->writer, "P",
                                      &(weir_attribute_t){name.s, WEIR_I64, false, 1, &i}));
    }
}

static void obey(actor_t *self, const char *word)
{
    size_t length = strcspn(word, "=");
    const char *value = word + length + (word[length] == '=');
#define IS(verb) (length == strlen(verb) && strncmp(word, verb, length) == 0)
    if (IS("to"))
        REQUIRE_OK(weir_writer_open(&self->writer, value, &self->options));
    else if (IS("from"))
        REQUIRE_OK(weir_reader_open(&self->reader, value, &self->options));
    else if (IS("commit"))
        for (long left = strtol(value, NULL, 10); left > 0; left--)
            commit(self);
    else if (IS("wide"))
        self->width = strtol(value, NULL, 10);
    else if (IS("label"))
        REQUIRE_OK(weir_set_attribute(self->writer, "T",
                                      &(weir_attribute_t){"units", WEIR_STRING, false, 1, &value}));
    else if (IS("labels"))
        set_labels(self);
    else if (IS("crowd"))
        set_crowd(self, strtol(value, NULL, 10));
    else if (IS("next"))
        REQUIRE_OK(weir_next_step(self->reader, WEIR_FOREVER));
    else if (IS("seek"))
        REQUIRE_OK(weir_seek(self->reader, strtoull(value, NULL, 10)));
    else if (IS("read"))
        read_variable(self, value);
    else if (IS("each") || IS("relay"))
        follow(self, value, IS("relay"));
    else if (IS("close"))
        REQUIRE_OK(weir_writer_close(self->writer));
    else if (IS("detach"))
        REQUIRE_OK(weir_reader_close(self->reader));
    else if (IS("flush"))
        REQUIRE_OK(weir_flush(self->writer));
    else if (IS("say"))
        say(self, value);
    else if (IS("touch"))
        close(open(value, O_WRONLY | O_CREAT, 0666));
    else if (IS("await"))
        while (access(value, F_OK) != 0)
            usleep(2000);
    else
        REQUIRE(IS("die") && raise(SIGKILL) == 0);
}

static void run_rank(weir_group_t group, int rank, int ranks, void *words)
{
    static actor_t self; /* what it leaves open on purpose is then no leak */
    self = (actor_t){.options = WEIR_OPTIONS_INIT, .rank = rank, .ranks = ranks};
    self.options.group = group;
    for (char **word = words; *word; word++)
        obey(&self, *word);
}

int main(int argc, char **argv)
{
    const char *text = getenv("RANKS");
    int ranks = text ? (int)strtol(text, NULL, 10) : 1;
    child_t children[8];
    REQUIRE(argc > 1 && ranks <= 8);
    if (ranks == 1) {
        run_rank((weir_group_t){0}, 0, 1, argv + 1);
        return 0;
    }
    spawn_ranks(children, ranks, run_rank, argv + 1);
    join_children(children, ranks);
    return 0;
}
