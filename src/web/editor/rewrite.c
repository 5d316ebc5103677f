/* Each new setting is paired with the old one that it came from, whose text it keeps if it can. */
#include "web/editor/syntax.h"

enum { SEARCH_REACH = 1000, LINE_ITEMS = 4 };

typedef struct writer {
    weir_buffer_t *out;
    const char *newline;
    bool in_comment; /* what comes next must start a line */
    int depth;
} writer_t;

typedef struct entry {
    const char *name; /* NULL in a list */
    const json_t *value;
    const node_t *old;
} entry_t;

typedef ARRAY_OF(entry_t) entries_t;

static void write_span(writer_t *writer, const char *start, const char *end)
{
    if (start == end)
        return;
    if (writer->in_comment && *start != '\r' && *start != '\n')
        buffer_print(writer->out, "%s", writer->newline);
    writer->in_comment = false;
    put_bytes(writer->out, start, (size_t)(end - start));
}

static void write_text(writer_t *writer, const char *text)
{
    write_span(writer, text, text + strlen(text));
}

static bool is_compound(const json_t *value)
{
    return json_is_object(value) || json_is_array(value);
}

/* A browser has only doubles, so it returns 2.0 as 2 and rounds a large integer. */
static bool is_same(const json_t *a, const json_t *b)
{
    if (json_is_number(a) && json_is_number(b))
        return json_number_value(a) == json_number_value(b);
    if (!is_compound(a) || json_typeof(a) != json_typeof(b))
        return json_equal(a, b);
    if (json_array_size(a) != json_array_size(b) || json_object_size(a) != json_object_size(b))
        return false;
    for (size_t i = 0; i < json_array_size(a); i++)
        if (!is_same(json_array_get(a, i), json_array_get(b, i)))
            return false;
    for (void *p = json_object_iter((json_t *)a), *q = json_object_iter((json_t *)b); p;
         p = json_object_iter_next((json_t *)a, p), q = json_object_iter_next((json_t *)b, q))
        if (strcmp(json_object_iter_key(p), json_object_iter_key(q)) != 0 ||
            !is_same(json_object_iter_value(p), json_object_iter_value(q)))
            return false;
    return true;
}

/* ---- Pairing, by the best evidence first ---- */

static bool has_same_name(const entry_t *entry, const node_t *old)
{
    return entry->name ? strcmp(entry->name, old->name) == 0 : is_same(entry->value, old->value);
}

static const char *module_name(const json_t *module)
{
    return field_text(module, "name") ? field_text(module, "name") : field_text(module, "function");
}

static bool is_renamed_or_edited(const entry_t *entry, const node_t *old)
{
    const char *name = module_name(entry->value), *old_name = module_name(old->value);
    return entry->name ? json_is_object(entry->value) && is_same(entry->value, old->value)
                       : name && old_name && strcmp(name, old_name) == 0;
}

static void pair_by(entries_t *entries, const node_t *old, bool *taken,
                    bool (*suits)(const entry_t *entry, const node_t *old))
{
    size_t count = old->items.count, from = 0;
    for (size_t i = 0; i < entries->count; i++) {
        entry_t *entry = &entries->items[i];
        for (size_t k = 0; !entry->old && k < (entry->name ? count : MIN(count, SEARCH_REACH));
             k++) {
            size_t at = (from + k) % count;
            if (!taken[at] && suits(entry, &old->items.items[at])) {
                entry->old = &old->items.items[at];
                taken[at] = true;
            }
        }
        from = entry->old ? (size_t)(entry->old - old->items.items) + 1 : from;
    }
}

static weir_status_t pair(entries_t *entries, const node_t *old)
{
    bool *taken = calloc(old->items.count + 1, sizeof *taken);
    if (!taken)
        return fail_memory();
    pair_by(entries, old, taken, has_same_name);
    pair_by(entries, old, taken, is_renamed_or_edited);
    for (size_t i = 0; entries->count == old->items.count && i < entries->count; i++) {
        entry_t *entry = &entries->items[i];
        if (!entry->old && !taken[i] && (!entry->name || json_is_object(entry->value)))
            entry->old = &old->items.items[i];
    }
    free(taken);
    return WEIR_OK;
}

static weir_status_t list_entries(const json_t *value, const node_t *old, entries_t *entries)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!ARRAY_PUSH(*entries, (entry_t){.value = json_array_get(value, i)}))
            return fail_memory();
    for (void *at = json_object_iter((json_t *)value); at;
         at = json_object_iter_next((json_t *)value, at)) {
        entry_t entry = {json_object_iter_key(at), json_object_iter_value(at), NULL};
        if (!*entry.name || entry.name[syntax_name_length(entry.name)])
            return fail(WEIR_INVALID,
                        "'%.100s' cannot name a setting; start with a letter, and go on with "
                        "letters, digits, _ or -",
                        entry.name);
        if (!json_is_null(entry.value) && !ARRAY_PUSH(*entries, entry))
            return fail_memory();
    }
    return old ? pair(entries, old) : WEIR_OK;
}

/* ---- Writing ---- */

static void write_string(writer_t *writer, const char *text)
{
    write_text(writer, "\"");
    for (; *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '\n')
            buffer_print(writer->out, "\\%c", *text == '\n' ? 'n' : *text);
        else if ((unsigned char)*text < ' ')
            buffer_print(writer->out, "\\x%02X", (unsigned)*text);
        else
            put_bytes(writer->out, text, 1);
    }
    write_text(writer, "\"");
}

static weir_status_t write_scalar(writer_t *writer, const json_t *value, bool as_real)
{
    json_int_t whole = json_integer_value(value);
    short_text_t real = real_text(json_number_value(value), false);
    if (json_is_string(value))
        write_string(writer, json_string_value(value));
    else if (json_is_boolean(value))
        write_text(writer, json_is_true(value) ? "true" : "false");
    else if (json_is_integer(value) && !as_real)
        write_text(writer, path_of("%lld%s", whole, whole == (int32_t)whole ? "" : "L").s);
    else if (json_is_number(value))
        write_text(writer, path_of("%s%s", real.s, strpbrk(real.s, ".e") ? "" : ".0").s);
    else
        return fail(WEIR_INVALID, "a list cannot hold null");
    return WEIR_OK;
}

/* Whether libconfig would take it between square brackets. */
static bool is_uniform(const entries_t *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        const entry_t *entry = &entries->items[i], *first = entries->items;
        const json_t *value = entry->old && is_same(entry->old->value, entry->value)
                                  ? entry->old->value
                                  : entry->value;
        bool is_alike = json_typeof(value) == json_typeof(first->value) ||
                        (first->old && json_is_number(value) && json_is_number(first->value));
        if (is_compound(value) || !is_alike)
            return false;
    }
    return true;
}

/* What goes before an item that is new: as before its old neighbours, or else by its size. */
static path_t fresh_lead(const writer_t *writer, const entries_t *entries, const node_t *old,
                         bool is_group)
{
    const node_t *last = old && old->items.count ? &old->items.items[old->items.count - 1] : NULL;
    const char *line = last ? memrchr(last->lead, '\n', (size_t)(last->start - last->lead)) : NULL;
    if (line)
        return path_of("%s%.*s", writer->newline, (int)strspn(line + 1, " \t"), line + 1);
    bool breaks = writer->depth == 0 || (!last && is_group && entries->count >= LINE_ITEMS);
    for (size_t i = 0; !last && i < entries->count; i++)
        breaks |= json_is_object(entries->items[i].value);
    return breaks ? path_of("%s%*s", writer->newline, 2 * writer->depth, "") : path_of(" ");
}

static weir_status_t write_value(writer_t *writer, const json_t *value, const node_t *old);

static void write_start(writer_t *writer, const entry_t *entry, const char *lead, bool is_first,
                        bool was_first)
{
    const node_t *old = entry->old;
    if (old && (is_first == was_first || memchr(old->lead, '\n', (size_t)(old->start - old->lead))))
        write_span(writer, old->lead, old->start);
    else
        write_text(writer, lead);
    write_text(writer, entry->name ? entry->name : "");
    if (entry->name && old)
        write_span(writer, old->start + strlen(old->name), old->value_start);
    else if (entry->name)
        write_text(writer, " = ");
}

static void write_ending(writer_t *writer, const entry_t *entry, bool is_last, bool was_last)
{
    const node_t *old = entry->old;
    if (entry->name ? !old : !is_last && !(old && old->separator))
        write_text(writer, entry->name ? ";" : ",");
    if (!old)
        return;
    bool drops = old->separator && !entry->name && is_last && !was_last;
    write_span(writer, old->value_end, drops ? old->separator : old->end);
    if (drops)
        write_span(writer, old->separator + 1, old->end);
    writer->in_comment = old->is_commented;
}

static weir_status_t write_items(writer_t *writer, const entries_t *entries, const node_t *old,
                                 const char *lead)
{
    bool has_old = old && old->items.count > 0;
    const node_t *first = has_old ? old->items.items : NULL;
    for (size_t i = 0; i < entries->count; i++) {
        const entry_t *entry = &entries->items[i];
        bool is_tight = i == 0 && (writer->depth == 0 || (!entry->name && *lead == ' '));
        write_start(writer, entry, is_tight ? "" : lead, i == 0, entry->old == first);
        TRY(write_value(writer, entry->value, entry->old));
        write_ending(writer, entry, i + 1 == entries->count,
                     has_old && entry->old == first + old->items.count - 1);
    }
    return WEIR_OK;
}

static weir_status_t write_brackets(writer_t *writer, const entries_t *entries, const node_t *old,
                                    bool is_group)
{
    bool is_square = is_uniform(entries) && (old ? *old->value_start == '[' : entries->count > 0);
    const char *brackets = is_group ? "{}" : is_square ? "[]" : "()";
    if (++writer->depth > SYNTAX_DEPTH)
        return fail(WEIR_INVALID, "the settings are nested too deep");
    path_t lead = fresh_lead(writer, entries, old, is_group);
    write_span(writer, brackets, brackets + 1);
    TRY(write_items(writer, entries, old, lead.s));
    writer->depth--;
    if (old && (old->items.count > 0 || old->tail + strspn(old->tail, BLANKS) < old->value_end - 1))
        write_span(writer, old->tail, old->value_end - 1);
    else if (*lead.s != ' ')
        write_text(writer, path_of("%s%*s", writer->newline, 2 * writer->depth, "").s);
    else if (is_group)
        write_text(writer, " ");
    write_text(writer, brackets + 1);
    return WEIR_OK;
}

static weir_status_t write_value(writer_t *writer, const json_t *value, const node_t *old)
{
    if (old && is_same(old->value, value)) {
        write_span(writer, old->value_start, old->value_end);
        return WEIR_OK;
    }
    if (!is_compound(value))
        return write_scalar(writer, value, old && json_is_real(old->value));
    if (old && json_typeof(old->value) != json_typeof(value))
        old = NULL;
    entries_t entries = {0};
    weir_status_t status = list_entries(value, old, &entries);
    if (status == WEIR_OK)
        status = write_brackets(writer, &entries, old, json_is_object(value));
    free(entries.items);
    return status;
}

weir_status_t syntax_rewrite(const char *text, const json_t *settings, weir_buffer_t *out)
{
    writer_t writer = {out, strstr(text, "\r\n") ? "\r\n" : "\n", false, 0};
    node_t root;
    entries_t entries = {0};
    weir_status_t status = status_context(syntax_parse(text, &root), "mend the text first");
    if (status == WEIR_OK)
        status = list_entries(settings, &root, &entries);
    if (status == WEIR_OK) {
        put_bytes(out, text, (size_t)(root.inside - text));
        bool is_new = root.items.count == 0 && entries.count > 0;
        writer.in_comment = is_new && *text && root.inside[-1] != '\n';
        status =
            write_items(&writer, &entries, &root, fresh_lead(&writer, &entries, &root, true).s);
        write_text(&writer, is_new ? writer.newline : root.tail);
    }
    free(entries.items);
    syntax_free(&root);
    return status == WEIR_OK ? weir_buffer_status(out) : status;
}
