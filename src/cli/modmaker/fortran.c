/* In Fortran MPI_COMM_WORLD is a constant, so a copy of each source gets a variable instead, from
 * stand-ins for mpif.h and MPI's modules. Every new name is as long as the old, and goes in its
 * place: lines, columns, comments and strings stay as they are. Included files are copied in. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "cli/modmaker/statements.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_$"
#define WORLD "mpi_comm_world"

enum { WORLD_BLOCKS = 8 /* that iel-program.c fills */ };

typedef struct conversion {
    job_t *job;
    unit_t *unit;
    form_t form;
    weir_buffer_t *out;
    int worlds; /* variables so far that start as MPI_COMM_WORLD */
    bool in_type;
} conversion_t;

typedef struct file {
    conversion_t *conversion;
    const struct file *includer;
    const char *path;
    const char *unwritten;
} file_t;

static weir_status_t convert_file(conversion_t *conversion, const char *path,
                                  const file_t *includer);

static const char *after(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static size_t name_size(const char *text)
{
    return text ? strspn(text, NAME_CHARACTERS) : 0;
}

static void overwrite(const statement_t *statement, const char *at, const char *with)
{
    for (size_t i = 0; with[i]; i++)
        *statement->places[at - statement->text + (ptrdiff_t)i] = with[i];
}

static void erase(const statement_t *statement, const char *at, size_t size)
{
    for (size_t i = 0; at && i < size; i++)
        overwrite(statement, at + i, " ");
}

/* Writes the file through the statement's line, so that lines can be added there. */
static void write_through(file_t *file, const statement_t *statement)
{
    weir_buffer_t *out = file->conversion->out;
    weir_buffer_raw(out, file->unwritten, (size_t)(statement->line_end - file->unwritten));
    file->unwritten = statement->line_end;
    text_add(out, "\n");
}

static void mark_line(const file_t *file, int line)
{
    text_add(file->conversion->out, "# %d \"%s\"\n", line, file->path);
}

/* ---- Includes ---- */

static weir_status_t take_include(file_t *file, const statement_t *statement, const char *quote)
{
    const char *end = strchr(quote + 1, *quote == '<' ? '>' : *quote);
    if (!end)
        return WEIR_OK;
    char *name = text_of("%.*s", (int)(end - quote - 1), quote + 1);
    for (size_t i = 0; name[i]; i++)
        name[i] = *statement->places[quote + 1 + i - statement->text];
    bool is_mpi = strcasecmp(name, "mpif.h") == 0;
    char *path = is_mpi ? NULL : sources_find(file->conversion->job, file->path, name);
    free(name);
    if (is_mpi)
        overwrite(statement, quote + 1, "ielf.h");
    if (!path)
        return WEIR_OK;
    texts_add(&file->conversion->job->included, path);
    erase(statement, statement->text, statement->size);
    write_through(file, statement);
    TRY(convert_file(file->conversion, path, file));
    mark_line(file, statement->last_line + 1);
    return WEIR_OK;
}

/* ---- Modules ---- */

static void take_use(unit_t *unit, const statement_t *statement, const char *name)
{
    name = after(name, ",non_intrinsic::") ?: after(name, "::") ?: name;
    size_t size = name_size(name);
    if (size == 0 || (name[size] && name[size] != ','))
        return;
    char *used = text_of("%.*s", (int)size, name);
    if (strcmp(used, "mpi") == 0 || strcmp(used, "mpi_f08") == 0)
        overwrite(statement, name + 2, "_");
    texts_add(&unit->uses, used);
}

static void note_modules(unit_t *unit, const statement_t *statement)
{
    const char *name = after(statement->text, "module");
    if (name_size(name) > 0 && !name[name_size(name)])
        texts_add(&unit->defines, strdup(name));
    const char *parent = after(statement->text, "submodule(");
    const char *close = parent ? strchr(parent, ')') : NULL;
    if (close) {
        texts_add(&unit->uses, text_of("%.*s", (int)(close - parent), parent));
        texts_add(&unit->defines, text_of("%.*s:%s", (int)name_size(parent), parent, close + 1));
    }
    take_use(unit, statement, after(statement->text, "use"));
}

/* ---- MPI_COMM_WORLD ---- */

/* The name that the statement gives the first value MPI_COMM_WORLD, if that is all it does. */
static const char *sole_initialised(const char *text)
{
    const char *colons = strstr(text, "::"), *listed = after(text, "parameter(");
    const char *name = listed ?: colons ? colons + 2 : NULL;
    const char *rest = name ? after(name + name_size(name), "=" WORLD) : NULL;
    return rest && strcmp(rest, listed ? ")" : "") == 0 ? name : NULL;
}

static bool needs_constant(const char *text, const char *world)
{
    const char *colons = strstr(text, "::"), *equals = colons ? strchr(colons, '=') : NULL;
    bool declares = after(text, "integer") || after(text, "type(");
    return (declares && equals && equals < world) ||
           (after(text, "parameter(") && !strstr(text, ")=")) ||
           (after(text, "data") && !strchr(text, '='));
}

/* The variable loses its value and its attributes, and joins a common block that is filled. */
static weir_status_t take_constant(file_t *file, const statement_t *statement)
{
    const char *text = statement->text, *name = sole_initialised(text);
    if (!name || file->conversion->in_type)
        return weir_fail(WEIR_INVALID,
                         "%s:%d: a module's MPI_COMM_WORLD is not a constant; assign it when the "
                         "program runs, or in a declaration of one variable",
                         file->path, statement->first_line);
    size_t size = name_size(name);
    if (after(text, "parameter(")) {
        erase(statement, text, statement->size);
    } else {
        erase(statement, strstr(text, ",parameter"), strlen(",parameter"));
        erase(statement, strstr(text, ",save"), strlen(",save"));
        erase(statement, name + size, strlen("=" WORLD));
    }
    write_through(file, statement);
    text_add(file->conversion->out, "      common /iel_world_%d/ %.*s\n",
             1 + file->conversion->worlds++ % WORLD_BLOCKS, (int)size, name);
    mark_line(file, statement->last_line + 1);
    return WEIR_OK;
}

/* Whether a name may start at `at`. Blanks are gone from the text, but not from the places. */
static bool starts_name(const statement_t *statement, const char *at)
{
    char *const *place = &statement->places[at - statement->text];
    return at == statement->text || !strchr(NAME_CHARACTERS, at[-1]) || place[-1] + 1 != place[0];
}

static weir_status_t take_statement(const statement_t *statement, void *context)
{
    file_t *file = context;
    const char *text = statement->text;
    const char *quote = after(text, "include") ?: after(text, "#include");
    if (quote && *quote && strchr("'\"<", *quote))
        return take_include(file, statement, quote);
    note_modules(file->conversion->unit, statement);
    if (after(text, "endtype"))
        file->conversion->in_type = false;
    else if (after(text, "type") && !after(text, "type(") && !after(text, "typeis(") &&
             !strchr(text, '='))
        file->conversion->in_type = true;
    for (const char *at = text; (at = strstr(at, WORLD)); at++) {
        if (!starts_name(statement, at) || name_size(at) != strlen(WORLD))
            continue;
        if (needs_constant(text, at))
            return take_constant(file, statement);
        overwrite(statement, at,
                  islower((unsigned char)*statement->places[at - text]) ? "iel" : "IEL");
    }
    return WEIR_OK;
}

static weir_status_t convert_file(conversion_t *conversion, const char *path,
                                  const file_t *includer)
{
    /* A header may include its includer, behind guards. */
    for (const file_t *outer = includer; outer; outer = outer->includer)
        if (strcmp(outer->path, path) == 0)
            return WEIR_OK;
    weir_buffer_t text = {0};
    weir_status_t status = load_file(path, &text);
    file_t file = {conversion, includer, path, (const char *)text.data};
    mark_line(&file, 1);
    if (status == WEIR_OK)
        status = statements_visit((char *)text.data, conversion->form, take_statement, &file);
    if (status == WEIR_OK)
        text_add(conversion->out, "%s\n", file.unwritten);
    weir_buffer_free(&text);
    return status;
}

weir_status_t convert_fortran(job_t *job, unit_t *unit, weir_buffer_t *out)
{
    conversion_t conversion = {job, unit, {unit->fixed_form, 72, false}, .out = out};
    for (size_t i = 0; i < job->compile_flags.count; i++) {
        const char *flag = job->compile_flags.items[i];
        const char *length = after(flag, "-ffixed-line-length-");
        if (length)
            conversion.form.columns =
                strtoul(length, NULL, 10) > 6 ? strtoul(length, NULL, 10) : SIZE_MAX;
        if (strcmp(flag, "-ffixed-form") == 0 || strcmp(flag, "-ffree-form") == 0)
            conversion.form.fixed = strcmp(flag, "-ffixed-form") == 0;
        conversion.form.openmp |= strcmp(flag, "-fopenmp") == 0;
    }
    return convert_file(&conversion, unit->path, NULL);
}
