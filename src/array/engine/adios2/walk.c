#include "walk.h"

#include <search.h>
#include <unistd.h>

weir_status_t roll_add(roll_t *roll, const char *name)
{
    if (find_named(&roll->by_name, name))
        return WEIR_OK;
    return name_item(&roll->by_name, (char **)LIST_ADD(roll->list), name);
}

void roll_free(roll_t *roll)
{
    tdestroy(roll->by_name, leave_alone);
    LIST_FREE(roll->list);
    *roll = (roll_t){0};
}

listing_t list_variables(adios2_io *io)
{
    size_t count = 0;
    char **names = adios2_available_variables(io, &count);
    return (listing_t){names, names ? count : 0};
}

listing_t list_attributes(adios2_io *io)
{
    size_t count = 0;
    char **names = adios2_available_attributes(io, &count);
    return (listing_t){names, names ? count : 0};
}

void listing_free(listing_t listing)
{
    for (size_t i = 0; i < listing.count; i++)
        free(listing.names[i]);
    free((void *)listing.names);
}

static weir_status_t note_variables(walk_t *walk)
{
    listing_t listing = list_variables(walk->session.io);
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < listing.count; i++)
        status = roll_add(&walk->variables, listing.names[i]);
    listing_free(listing);
    return status;
}

static void walk_end(walk_t *walk)
{
    session_end(&walk->session);
    roll_free(&walk->variables);
    walk->begun = 0;
}

static weir_status_t advance(const place_t *place, walk_t *walk, uint64_t step)
{
    session_t *session = &walk->session;
    if (!session->engine) {
        TRY(check_read(!session_open(session, place->folder, place->index.version, adios2_mode_read,
                                     "Profile=Off,Threads=1,OpenTimeoutSecs=0.001"),
                       place->path));
        /* BP4 shows the attributes of all steps at once, and at this point their variables. */
        if (place->index.version == 4)
            TRY(note_variables(walk));
    }
    for (adios2_step_status begun; walk->begun <= step; walk->begun++) {
        TRY(check_read((walk->begun && adios2_end_step(session->engine)) ||
                           adios2_begin_step(session->engine, adios2_step_mode_read, 0, &begun) ||
                           begun != adios2_step_status_ok,
                       place->path));
        TRY(note_variables(walk));
    }
    return WEIR_OK;
}

static weir_status_t walk_to(const place_t *place, walk_t *walk, uint64_t step)
{
    if (walk->begun > step + 1)
        walk_end(walk);
    weir_status_t status = advance(place, walk, step);
    if (status != WEIR_OK)
        walk_end(walk);
    return status;
}

weir_status_t place_enter(place_t *place, uint64_t step)
{
    return walk_to(place, &place->walk, step);
}

bool read_hint(adios2_io *io, const char *kind, const char *name, weir_type_t type, void *value)
{
    const adios2_attribute *hint = adios2_inquire_attribute(io, long_name(kind, "", name).s);
    adios2_type stored;
    size_t count;
    return hint && !adios2_attribute_type(&stored, hint) && stored == type_to_adios(type) &&
           !adios2_attribute_size(&count, hint) && count == 1 &&
           !adios2_attribute_data(value, &count, hint);
}

bool place_is_constant(const place_t *place, const char *name, uint64_t *origin)
{
    return read_hint(place->walk.session.io, HINT_CONSTANT, name, WEIR_U64, origin) &&
           *origin < place->walk.begun;
}

weir_status_t place_find(place_t *place, const char *name, const walk_t **found)
{
    uint64_t origin;
    *found = &place->walk;
    if (!place_is_constant(place, name, &origin) || origin + 1 == place->walk.begun)
        return WEIR_OK;
    walk_t *walk = NULL;
    for (size_t i = 0; !walk && i < place->origins.count; i++)
        if (place->origins.items[i]->begun == origin + 1 || !place->origins.items[i]->begun)
            walk = place->origins.items[i];
    if (!walk && !(walk = LIST_ADD(place->origins)))
        return fail_memory();
    *found = walk;
    return walk_to(place, walk, origin);
}

void place_forget(place_t *place)
{
    walk_end(&place->walk);
    for (size_t i = 0; i < place->origins.count; i++)
        walk_end(place->origins.items[i]);
}

void place_close(place_t *place)
{
    place_forget(place);
    LIST_FREE(place->origins);
    if (place->folder >= 0)
        close(place->folder);
}
