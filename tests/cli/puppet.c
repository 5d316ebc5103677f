/* Makes the Weir calls that puppet.py orders, so that the commands are tested on real writers.
 *
 *   puppet             takes orders on standard input, and answers each with a line
 *   puppet FILE...     runs one rank for each file of orders
 *
 * An order is FIELDS fields, each a 64-bit length and then its bytes. */
#include <stdlib.h>
#include <string.h>

#include <weir/weir.h>

#include "support/harness.h"

enum { VERB, NAME, DETAIL, TYPE, DATA, FIELDS };
enum { MOST_ITEMS = 16 };

typedef struct puppet {
    weir_options_t options;
    weir_writer_t *writer;
    weir_reader_t *reader;
    char *fields[FIELDS];
    uint64_t sizes[FIELDS];
} puppet_t;

static bool take_order(puppet_t *puppet, FILE *in)
{
    for (int i = 0; i < FIELDS; i++) {
        free(puppet->fields[i]);
        puppet->fields[i] = NULL;
    }
    for (int i = 0; i < FIELDS; i++) {
        if (fread(&puppet->sizes[i], sizeof(uint64_t), 1, in) != 1)
            return false;
        puppet->fields[i] = calloc(puppet->sizes[i] + 1, 1);
        REQUIRE(fread(puppet->fields[i], 1, puppet->sizes[i], in) == puppet->sizes[i]);
    }
    return true;
}

/* DATA as texts, each of which ends with a zero byte. */
static size_t split_texts(const puppet_t *puppet, const char **texts)
{
    size_t count = 0;
    for (size_t at = 0; at < puppet->sizes[DATA]; at += strlen(texts[count++]) + 1)
        texts[count] = puppet->fields[DATA] + at;
    return count;
}

static weir_status_t set_attribute(const puppet_t *puppet, const char *variable, bool is_list)
{
    const char *texts[MOST_ITEMS];
    weir_type_t type = (weir_type_t)puppet->fields[TYPE][0];
    weir_attribute_t attribute = {puppet->fields[DETAIL], type, is_list,
                                  puppet->sizes[DATA] / weir_type_size(type), puppet->fields[DATA]};
    if (type == WEIR_STRING) {
        attribute.count = split_texts(puppet, texts);
        attribute.data = texts;
    }
    return weir_set_attribute(puppet->writer, variable, &attribute);
}

/* DETAIL is the struct, and DATA the names of its coordinates and cells, some of them empty. */
static weir_status_t set_mesh(const puppet_t *puppet, const char *name)
{
    const char *texts[MOST_ITEMS];
    weir_mesh_t mesh;
    REQUIRE(puppet->sizes[DETAIL] == sizeof mesh && split_texts(puppet, texts) == 4);
    memcpy(&mesh, puppet->fields[DETAIL], sizeof mesh);
    mesh.name = name;
    for (int i = 0; i < 4; i++)
        *(i < 3 ? &mesh.coordinates[i] : &mesh.cells) = *texts[i] ? texts[i] : NULL;
    return weir_set_mesh(puppet->writer, &mesh);
}

static weir_status_t obey(puppet_t *puppet)
{
    const char *verb = puppet->fields[VERB], *texts[MOST_ITEMS];
    const char *name = puppet->sizes[NAME] ? puppet->fields[NAME] : NULL;
    const void *box = puppet->sizes[DETAIL] ? puppet->fields[DETAIL] : NULL;
    const void *data = puppet->fields[DATA];
    if (strcmp(verb, "open") == 0)
        return weir_writer_open(&puppet->writer, name, &puppet->options);
    if (strcmp(verb, "write") == 0)
        return weir_write(puppet->writer, name, (weir_type_t)puppet->fields[TYPE][0], box, data);
    if (strcmp(verb, "attribute") == 0 || strcmp(verb, "list") == 0)
        return set_attribute(puppet, name, strcmp(verb, "list") == 0);
    if (strcmp(verb, "dimensions") == 0)
        return weir_set_dimensions(puppet->writer, name, (int)split_texts(puppet, texts), texts);
    if (strcmp(verb, "constant") == 0)
        return weir_set_constant(puppet->writer, name);
    if (strcmp(verb, "mesh") == 0)
        return set_mesh(puppet, name);
    if (strcmp(verb, "centering") == 0)
        return weir_set_centering(puppet->writer, name, data,
                                  (weir_centering_t)puppet->fields[TYPE][0]);
    if (strcmp(verb, "time") == 0)
        return weir_set_time(puppet->writer, *(const double *)data);
    if (strcmp(verb, "commit") == 0)
        return weir_commit(puppet->writer);
    if (strcmp(verb, "close") == 0)
        return weir_writer_close(puppet->writer);
    if (strcmp(verb, "attach") == 0)
        return weir_reader_open(&puppet->reader, name, &puppet->options);
    if (strcmp(verb, "next") == 0)
        return weir_next_step(puppet->reader, WEIR_FOREVER);
    return weir_fail(WEIR_INVALID, "no such order: %s", verb);
}

static void run_rank(weir_group_t group, int rank, int ranks, void *files)
{
    (void)ranks;
    puppet_t puppet = {.options = WEIR_OPTIONS_INIT};
    puppet.options.group = group;
    FILE *in = fopen(((char **)files)[rank], "rb");
    REQUIRE(in != NULL);
    while (take_order(&puppet, in))
        REQUIRE_OK(obey(&puppet));
    fclose(in);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        child_t children[MOST_ITEMS];
        spawn_ranks(children, argc - 1, run_rank, argv + 1);
        join_children(children, argc - 1);
        return 0;
    }
    static puppet_t puppet = {.options = WEIR_OPTIONS_INIT};
    while (take_order(&puppet, stdin)) {
        puts(obey(&puppet) == WEIR_OK ? "ok" : weir_last_error());
        fflush(stdout);
    }
    return 0;
}
