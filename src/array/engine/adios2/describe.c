#include "describe.h"

weir_status_t leave_out(describer_t *describer, const char *what, const char *name,
                        const char *reason)
{
    bool has_warned = find_named(&describer->skipped.by_name, name);
    TRY(cannot_hold(describer->place->path, describer->skip, has_warned, what, name, reason));
    return roll_add(&describer->skipped, name);
}

weir_type_t hinted_type(const describer_t *describer, const char *name, adios2_type type)
{
    uint8_t mark;
    if (type == adios2_type_int8_t &&
        read_hint(describer->place->walk.session.io, HINT_CHARACTERS, name, WEIR_U8, &mark))
        return WEIR_CHAR;
    return type_from_adios(type);
}

/* A variable in the step that holds it. */
typedef struct found {
    const char *name;
    bool constant;
    const walk_t *walk;
    adios2_variable *stored;
    weir_type_t type;
    adios2_shapeid kind;
    size_t ndim;
} found_t;

static weir_status_t add_block(const describer_t *describer, const found_t *found,
                               const weir_box_t *box, uint64_t bytes)
{
    weir_status_t status = host->catalog_block(describer->catalog, found->name, found->type, box,
                                               bytes, found->constant);
    return status == WEIR_INVALID ? fail(WEIR_CORRUPT, "%s", host->last_error()) : status;
}

static weir_status_t add_value(const describer_t *describer, const found_t *found)
{
    size_t length = 0;
    if (found->type == WEIR_STRING)
        TRY(check_read(adios2_get_string(found->walk->session.engine, found->stored, NULL, &length),
                       found->name));
    return add_block(describer, found, NULL, length + 1);
}

static weir_status_t add_blocks(const describer_t *describer, const found_t *found,
                                const adios2_varinfo *info)
{
    weir_box_t box = {.ndim = (int)found->ndim};
    bool is_local = found->kind == adios2_shapeid_local_array;
    if (!is_local)
        TRY(check_read(adios2_variable_shape(box.shape, found->stored), found->name));
    /* ADIOS2 shows the values that each rank has for itself as one array. */
    if (info->IsValue) {
        box.count[0] = box.shape[0];
        return add_block(describer, found, &box, 0);
    }
    for (size_t i = 0; i < info->nblocks; i++) {
        const adios2_blockinfo *block = &info->BlocksInfo[i];
        if (!block->Count || (!is_local && !block->Start))
            return check_read(true, found->name);
        memcpy(box.count, block->Count, found->ndim * sizeof *box.count);
        if (!is_local)
            memcpy(box.start, block->Start, found->ndim * sizeof *box.start);
        TRY(add_block(describer, found, &box, 0));
    }
    return WEIR_OK;
}

static weir_status_t add_variable(describer_t *describer, const char *name, bool constant)
{
    found_t found = {.name = name, .constant = constant};
    adios2_type type = adios2_type_unknown;
    TRY(place_find(describer->place, name, &found.walk));
    found.stored = adios2_inquire_variable(found.walk->session.io, name);
    if (constant && !found.stored)
        return WEIR_OK; /* all its blocks were empty, and BP4 left them out */
    TRY(check_read(found.stored && (adios2_variable_type(&type, found.stored) ||
                                    adios2_variable_shapeid(&found.kind, found.stored) ||
                                    adios2_variable_ndims(&found.ndim, found.stored)),
                   name));
    if (!(found.type = hinted_type(describer, name, type)))
        return leave_out(describer, "variable", name, "is a long double, a char or a struct");
    if (found.ndim > WEIR_MAX_DIMS)
        return leave_out(describer, "variable", name, "has too many dimensions");
    if (!found.ndim)
        return add_value(describer, &found);
    if (found.type == WEIR_STRING)
        return leave_out(describer, "variable", name, "is an array of strings");
    adios2_varinfo *info =
        adios2_inquire_blockinfo(found.walk->session.engine, found.stored, found.walk->begun - 1);
    if (!info)
        return check_read(true, name);
    weir_status_t status = add_blocks(describer, &found, info);
    adios2_free_blockinfo(info);
    return status;
}

static weir_status_t add_all(describer_t *describer, listing_t variables, listing_t attributes)
{
    uint64_t origin;
    for (size_t i = 0; i < attributes.count; i++) {
        const char *name = attributes.names[i];
        if (strncmp(name, HINT_CONSTANT, strlen(HINT_CONSTANT)) == 0 &&
            place_is_constant(describer->place, name += strlen(HINT_CONSTANT), &origin))
            TRY(add_variable(describer, name, true));
    }
    for (size_t i = 0; i < variables.count; i++)
        if (!is_hint(variables.names[i]) &&
            !place_is_constant(describer->place, variables.names[i], &origin))
            TRY(add_variable(describer, variables.names[i], false));
    for (size_t i = 0; i < attributes.count; i++)
        TRY(describe_attribute(describer, attributes.names[i]));
    return WEIR_OK;
}

static weir_status_t read_time(const session_t *session, weir_record_t *record)
{
    adios2_variable *time = adios2_inquire_variable(session->io, HINT_TIME);
    adios2_type type;
    size_t ndim;
    record->has_time = time && !adios2_variable_type(&type, time) && type == adios2_type_double &&
                       !adios2_variable_ndims(&ndim, time) && !ndim;
    return check_read(record->has_time &&
                          adios2_get(session->engine, time, &record->time, adios2_mode_sync),
                      HINT_TIME);
}

weir_status_t describe_step(describer_t *describer, weir_record_t *record)
{
    const walk_t *walk = &describer->place->walk;
    uint8_t version;
    if (read_hint(walk->session.io, HINT_FORMAT, "", WEIR_U8, &version) && version > HINTS_VERSION)
        return fail(WEIR_UNSUPPORTED, "it was written by a later Weir");
    host->catalog_close(describer->catalog);
    TRY(host->catalog_open(&describer->catalog));
    listing_t variables = list_variables(walk->session.io);
    listing_t attributes = list_attributes(walk->session.io);
    weir_status_t status = add_all(describer, variables, attributes);
    listing_free(variables);
    listing_free(attributes);
    TRY(status);
    *record = (weir_record_t){.step = walk->begun - 1};
    TRY(host->catalog_encode(describer->catalog, record));
    return read_time(&walk->session, record);
}

void describer_free(describer_t *describer)
{
    host->catalog_close(describer->catalog);
    roll_free(&describer->skipped);
}
