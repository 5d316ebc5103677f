#include "array/notes.h"

#include <stdlib.h>
#include <string.h>

enum { STATES_ATTRIBUTE = 1, STATES_LIST = 2, STATES_DIMENSIONS = 3, STATES_ROUTE = 4 };

#define LARGEST_ATTRIBUTE (64 * MIB)

/* An attribute in one allocation, with its statement, from which the value is decoded. */
typedef struct held {
    weir_attribute_t shown;
    weir_bytes_t statement;
    size_t position;
    _Alignas(16) unsigned char value[];
} held_t;

/* A decoded statement, pointing into its bytes. */
typedef struct statement {
    weir_bytes_t whole;
    unsigned kind;
    const char *variable; /* "" for the whole */
    weir_attribute_t attribute;
    weir_bytes_t value;
} statement_t;

static weir_status_t state(weir_buffer_t *out, unsigned kind, const char *variable,
                           const weir_attribute_t *attribute)
{
    size_t before = out->size;
    const char *const *texts = attribute->data;
    weir_buffer_u8(out, (uint8_t)kind);
    weir_buffer_text(out, variable ? variable : "");
    weir_buffer_text(out, attribute->name);
    weir_buffer_u8(out, (uint8_t)attribute->type);
    weir_buffer_varint(out, attribute->count);
    for (size_t i = 0; attribute->type == WEIR_STRING && i < attribute->count; i++)
        /* NOLINTNEXTLINE(*.NullDereference) */
        weir_buffer_text(out, texts[i]);
    if (attribute->type != WEIR_STRING)
        weir_buffer_raw(out, attribute->data, attribute->count * weir_type_size(attribute->type));

    weir_status_t status = weir_buffer_status(out);
    if (status != WEIR_OK) {
        out->size = before;
        out->failed = false;
    }
    return status;
}

static weir_status_t check_value(const weir_attribute_t *attribute)
{
    const char *const *texts = attribute->data;
    if (weir_type_size(attribute->type) == 0)
        return fail(WEIR_INVALID, "%d is not an element type", (int)attribute->type);
    if (!attribute->is_list && attribute->count != 1)
        return fail(WEIR_INVALID, "a scalar's count is 1, not %zu; set is_list for a list",
                    attribute->count);
    if (attribute->count > 0 && !attribute->data)
        return fail(WEIR_INVALID, "its data is NULL");
    uint64_t bytes = MIN(attribute->count, LARGEST_ATTRIBUTE + 1) * weir_type_size(attribute->type);
    for (size_t i = 0;
         attribute->type == WEIR_STRING && i < attribute->count && bytes <= LARGEST_ATTRIBUTE;
         i++) {
        if (!texts[i])
            return fail(WEIR_INVALID, "string %zu is NULL", i);
        bytes += strlen(texts[i]);
    }
    if (bytes > LARGEST_ATTRIBUTE)
        return fail(WEIR_INVALID, "it is over the limit of %s; write it as a variable",
                    size_text(LARGEST_ATTRIBUTE).s);
    return WEIR_OK;
}

weir_status_t notes_state_attribute(weir_buffer_t *out, const char *variable,
                                    const weir_attribute_t *attribute)
{
    if (variable)
        TRY(name_check("variable", variable));
    if (!attribute)
        return fail(WEIR_INVALID, "the attribute is NULL");
    TRY(name_check("attribute", attribute->name));
    TRY(status_context(check_value(attribute), "attribute '%s'", attribute->name));
    return state(out, attribute->is_list ? STATES_LIST : STATES_ATTRIBUTE, variable, attribute);
}

weir_status_t notes_state_dimensions(weir_buffer_t *out, const char *variable, int ndim,
                                     const char *const *names)
{
    if (variable)
        TRY(name_check("variable", variable));
    if (!variable && ndim != 1)
        return fail(WEIR_INVALID, "the step axis takes one name, not %d", ndim);
    if (ndim < 0 || ndim > WEIR_MAX_DIMS)
        return fail(WEIR_INVALID, "variable '%s' is given %d dimension names; the limit is %d",
                    variable, ndim, WEIR_MAX_DIMS);
    for (int d = 0; d < ndim; d++)
        TRY(name_check("dimension", names ? names[d] : NULL));
    weir_attribute_t list = {"", WEIR_STRING, true, (size_t)ndim, names};
    return state(out, STATES_DIMENSIONS, variable, &list);
}

void notes_state_route(weir_buffer_t *out, weir_bytes_t route)
{
    weir_attribute_t list = {"", WEIR_U8, true, route.size, route.data};
    if (state(out, STATES_ROUTE, NULL, &list) != WEIR_OK)
        out->failed = true;
}

static weir_status_t decode_statement(weir_cursor_t *in, statement_t *statement)
{
    weir_attribute_t *attribute = &statement->attribute;
    const unsigned char *start = in->next;
    statement->kind = weir_cursor_u8(in);
    statement->variable = weir_cursor_text(in);
    attribute->name = weir_cursor_text(in);
    attribute->type = (weir_type_t)weir_cursor_u8(in);
    attribute->is_list = statement->kind != STATES_ATTRIBUTE;
    size_t element_size = weir_type_size(attribute->type);
    attribute->count = weir_cursor_count(in, MAX(element_size, 1));

    const unsigned char *value = in->next;
    for (size_t i = 0; attribute->type == WEIR_STRING && i < attribute->count; i++)
        weir_cursor_text(in);
    if (attribute->type != WEIR_STRING)
        weir_cursor_raw(in, attribute->count * element_size);
    statement->value = (weir_bytes_t){value, (size_t)(in->next - value)};
    statement->whole = (weir_bytes_t){start, (size_t)(in->next - start)};

    bool sound = statement->kind == STATES_DIMENSIONS  ? attribute->type == WEIR_STRING
                 : statement->kind == STATES_ATTRIBUTE ? attribute->count == 1
                 : statement->kind == STATES_ROUTE     ? attribute->type == WEIR_U8
                                                       : statement->kind == STATES_LIST;
    if (in->failed || element_size == 0 || !sound)
        return fail(WEIR_CORRUPT, "the list of attributes is malformed");
    return WEIR_OK;
}

static held_t *hold(const statement_t *statement)
{
    const weir_attribute_t *attribute = &statement->attribute;
    bool is_text = attribute->type == WEIR_STRING;
    size_t value_size = is_text ? attribute->count * sizeof(char *) : statement->value.size;
    held_t *held = malloc(sizeof *held + value_size + statement->whole.size);
    if (!held)
        return NULL;
    const char *old = statement->whole.data;
    const char *copy = memcpy(held->value + value_size, old, statement->whole.size);
    *held = (held_t){.shown = *attribute, .statement = {copy, statement->whole.size}};
    held->shown.name = copy + (attribute->name - old);
    held->shown.data = held->value;

    weir_cursor_t texts =
        weir_cursor(copy + ((const char *)statement->value.data - old), statement->value.size);
    for (size_t i = 0; is_text && i < attribute->count; i++)
        ((const char **)held->value)[i] = weir_cursor_text(&texts);
    if (!is_text)
        memcpy(held->value, statement->value.data, value_size);
    return held;
}

static note_t *note_for(notes_t *notes, const char *variable)
{
    if (!*variable)
        return &notes->global;
    note_t *note = names_find(&notes->by_name, variable);
    if (note)
        return note;
    note = calloc(1, sizeof *note);
    if (!note || !ARRAY_PUSH(notes->variables, note)) {
        free(note);
        return NULL;
    }
    note->name = strdup(variable);
    return note->name && names_set(&notes->by_name, note->name, note) == WEIR_OK ? note : NULL;
}

static weir_status_t file_attribute(note_t *note, held_t *held, const held_t *old)
{
    held->position = old ? old->position : note->attributes.count;
    if (!ARRAY_RESERVE(note->attributes, held->position + 1))
        return fail_memory();
    TRY(names_set(&note->by_name, held->shown.name, held));
    note->attributes.items[held->position] = &held->shown;
    note->attributes.count += !old;
    return WEIR_OK;
}

static weir_status_t apply_statement(notes_t *notes, const statement_t *statement, bool replaces)
{
    note_t *note = note_for(notes, statement->variable);
    if (!note)
        return fail_memory();
    weir_attribute_t **single = statement->kind == STATES_DIMENSIONS ? &note->dimensions
                                : statement->kind == STATES_ROUTE    ? &notes->route
                                                                     : NULL;
    held_t *old =
        single ? (held_t *)*single : names_find(&note->by_name, statement->attribute.name);
    if (old && (!replaces || bytes_equal(old->statement, statement->whole)))
        return WEIR_OK;

    held_t *held = hold(statement);
    if (!held || (!single && file_attribute(note, held, old) != WEIR_OK)) {
        free(held);
        return fail_memory();
    }
    if (single)
        *single = &held->shown;
    free(old);
    /* NOLINTNEXTLINE(*.NullDereference) */
    notes->version++;
    return WEIR_OK;
}

static weir_status_t apply_all(notes_t *notes, weir_bytes_t statements, bool replaces)
{
    for (weir_cursor_t in = weir_cursor(statements.data, statements.size); in.left > 0;) {
        statement_t statement;
        TRY(decode_statement(&in, &statement));
        TRY(apply_statement(notes, &statement, replaces));
    }
    return WEIR_OK;
}

weir_status_t notes_apply(notes_t *notes, weir_bytes_t statements)
{
    return apply_all(notes, statements, true);
}

weir_status_t notes_adopt(notes_t *notes, weir_bytes_t statements)
{
    return apply_all(notes, statements, false);
}

static void encode_held(const weir_attribute_t *attribute, weir_buffer_t *out)
{
    const held_t *held = (const held_t *)attribute;
    weir_buffer_raw(out, held->statement.data, held->statement.size);
}

static void encode_note(const note_t *note, weir_buffer_t *out)
{
    if (note && note->dimensions)
        encode_held(note->dimensions, out);
    for (size_t i = 0; note && i < note->attributes.count; i++)
        encode_held(note->attributes.items[i], out);
}

void notes_encode(const notes_t *notes, const layout_t *layout, weir_buffer_t *out)
{
    encode_note(&notes->global, out);
    for (size_t i = 0; i < layout->variables.count; i++)
        encode_note(notes_find(notes, layout->variables.items[i]->shown.name), out);
}

const note_t *notes_find(const notes_t *notes, const char *variable)
{
    return variable ? names_find(&notes->by_name, variable) : &notes->global;
}

static void note_free(note_t *note)
{
    for (size_t i = 0; i < note->attributes.count; i++)
        free(note->attributes.items[i]);
    free(note->attributes.items);
    free(note->dimensions);
    free(note->name);
    names_free(&note->by_name);
}

void notes_free(notes_t *notes)
{
    note_free(&notes->global);
    for (size_t i = 0; i < notes->variables.count; i++) {
        note_free(notes->variables.items[i]);
        free(notes->variables.items[i]);
    }
    free(notes->variables.items);
    free(notes->route);
    names_free(&notes->by_name);
    *notes = (notes_t){0};
}
