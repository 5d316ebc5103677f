#include "web/api/collections.h"

#include <weir/launch.h>

#include "web/api/routes.h"
#include "web/api/scripts.h"
#include "web/server/disk.h"
#include "web/server/history.h"
#include "web/server/store.h"

typedef struct collection {
    const char *name;
    role_t reader; /* the least role that sees any */
    const field_t *fields;
    weir_status_t (*check)(const viewer_t *viewer, json_t *item);
} collection_t;

static pthread_mutex_t change_lock = PTHREAD_MUTEX_INITIALIZER;

/* ---- What each kind of item must be ---- */

/* Replaces the name of a run or data set by the one that the server gives it. */
static weir_status_t settle(const viewer_t *viewer, json_t *name)
{
    dataset_t dataset;
    if (!name)
        return WEIR_OK;
    TRY(dataset_find_for(viewer, &dataset, json_string_value(name)));
    if (dataset.kind == DATASET_FILE && !path_version(dataset.real.s))
        return fail(WEIR_NOT_FOUND, "there is no run or data set '%s'", dataset.id.s);
    return json_string_set(name, dataset.id.s) == 0 ? WEIR_OK : fail_memory();
}

static weir_status_t check_layout(const viewer_t *viewer, json_t *item)
{
    return settle(viewer, json_object_get(item, "run"));
}

static weir_status_t check_note(const viewer_t *viewer, json_t *item)
{
    const char *text = field_text(item, "text");
    if (!text[strspn(text, BLANKS)])
        return fail(WEIR_INVALID, "a note needs some text");
    if (!field_text(item, "run") && !field_text(item, "data"))
        return fail(WEIR_INVALID, "a note needs a run or data to be on");
    TRY(settle(viewer, json_object_get(item, "run")));
    return settle(viewer, json_object_get(item, "data"));
}

static weir_status_t check_collaborator(const viewer_t *viewer, json_t *item)
{
    const char *role = field_text(item, "role");
    if (strcmp(role, "read") != 0 && strcmp(role, "note") != 0)
        return fail(WEIR_INVALID, "a collaborator's role is read or note");
    const json_t *runs = json_object_get(item, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        TRY(settle(viewer, json_array_get(runs, i)));
    return WEIR_OK;
}

static weir_status_t check_machine(const viewer_t *viewer, json_t *item)
{
    (void)viewer;
    if (field_text(item, "folder") && *field_text(item, "folder") != '/')
        return fail(WEIR_INVALID, "a machine's folder is an absolute path");
    return weir_host_check(field_text(item, "host"));
}

static const field_t note_fields[] = {{"text", FIELD_TEXT, true},   {"run", FIELD_NAME, false},
                                      {"data", FIELD_NAME, false},  {"var", FIELD_TEXT, false},
                                      {"step", FIELD_COUNT, false}, {0}};
static const field_t layout_fields[] = {
    {"name", FIELD_NAME, true}, {"layout", FIELD_ANY, true}, {"run", FIELD_NAME, false}, {0}};
static const field_t collaborator_fields[] = {
    {"name", FIELD_NAME, true}, {"role", FIELD_NAME, true}, {"runs", FIELD_WORDS, true}, {0}};
static const field_t machine_fields[] = {
    {"name", FIELD_NAME, true},    {"host", FIELD_NAME, true},     {"ssh", FIELD_WORDS, false},
    {"folder", FIELD_NAME, false}, {"program", FIELD_NAME, false}, {0}};

static const collection_t collections[] = {
    {"notes", ROLE_READ, note_fields, check_note},
    {"layouts", ROLE_READ, layout_fields, check_layout},
    {"collaborators", ROLE_OWNER, collaborator_fields, check_collaborator},
    {"scripts", ROLE_READ, script_fields, script_check},
    {"machines", ROLE_OWNER, machine_fields, check_machine},
    {"analyses", ROLE_READ, NULL, NULL}, /* analyses.c adds them */
};

/* The server's own fields, which a client may send back but cannot set. */
static const char *const own_fields[] = {"id",       "author", "author_id", "created",
                                         "modified", "digest", "editable",  "token"};

/* ---- Who may do what ---- */

static const collection_t *collection_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(collections); i++) {
        const char *rest = after_prefix(name, collections[i].name);
        if (rest && (!*rest || *rest == '/'))
            return &collections[i];
    }
    return NULL;
}

static const collection_t *collection_of(const request_t *request)
{
    return collection_named(after_prefix(request->url, "/api/"));
}

static const char *id_of(const request_t *request)
{
    return strchr(after_prefix(request->url, "/api/"), '/') + 1;
}

weir_status_t collection_check_for(const viewer_t *viewer, const char *name)
{
    const collection_t *collection = strchr(name, '/') ? NULL : collection_named(name);
    if (!collection)
        return fail(WEIR_INVALID, "there is no list '%.50s'", name);
    return viewer->role >= collection->reader ? WEIR_OK
                                              : fail(WEIR_DENIED, "only the owner may see that");
}

static bool is_author(const viewer_t *viewer, const json_t *item)
{
    const char *author = field_text(item, "author_id");
    return viewer->role == ROLE_OWNER || (author && strcmp(author, viewer_id(viewer)) == 0);
}

/* `verdicts` remembers the answers, since finding one may take a look at provenance. */
static bool may_see_name(const viewer_t *viewer, const char *name, json_t *verdicts)
{
    if (name && !json_object_get(verdicts, name))
        json_object_set_new(verdicts, name,
                            json_boolean(viewer_check_data(viewer, name) == WEIR_OK));
    return !name || json_is_true(json_object_get(verdicts, name));
}

static bool may_see(const viewer_t *viewer, const json_t *item, json_t *verdicts)
{
    const char *run = field_text(item, "run"), *data = field_text(item, "data");
    return is_author(viewer, item) || json_is_true(json_object_get(item, "shared")) ||
           ((run || data) && may_see_name(viewer, run, verdicts) &&
            may_see_name(viewer, data, verdicts));
}

json_t *item_shown(const viewer_t *viewer, json_t *item)
{
    json_object_set_new(item, "editable",
                        json_boolean(viewer->role >= ROLE_NOTE && is_author(viewer, item)));
    json_object_del(item, "author_id");
    json_object_del(item, "digest");
    json_object_del(item, "origins");
    return item;
}

/* ---- Routes ---- */

static bool passes_filters(const request_t *request, const json_t *item)
{
    for (size_t i = 0; i < request->parameter_count; i++) {
        const json_t *value = json_object_get(item, request->parameters[i].key);
        path_t number = path_of("%lld", json_integer_value(value));
        if (!value || strcmp(json_is_string(value) ? json_string_value(value) : number.s,
                             request->parameters[i].value) != 0)
            return false;
    }
    return true;
}

static weir_status_t get_items(request_t *request)
{
    const char *name = collection_of(request)->name;
    const viewer_t *viewer = &request->viewer;
    json_t *all = json_array(), *items = json_array(), *damaged = json_array();
    json_t *verdicts = json_object();
    weir_status_t status = store_list(name, all, viewer->role == ROLE_OWNER ? damaged : NULL);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *item = json_array_get(all, i);
        if (passes_filters(request, item) && may_see(viewer, item, verdicts))
            json_array_append(items, item_shown(viewer, item));
    }
    json_decref(verdicts);
    json_decref(all);
    return reply_if(request, status, OBJECT(name, items, "damaged", damaged));
}

static weir_status_t read_item(const request_t *request, bool to_change, json_t **item)
{
    TRY(store_read(collection_of(request)->name, id_of(request), item));
    json_t *verdicts = json_object();
    bool allowed =
        to_change ? is_author(&request->viewer, *item) : may_see(&request->viewer, *item, verdicts);
    json_decref(verdicts);
    return allowed ? WEIR_OK : fail(WEIR_DENIED, "that is someone else's");
}

static weir_status_t get_item(request_t *request)
{
    json_t *item;
    weir_status_t status = read_item(request, false, &item);
    return reply_if(request, status, item_shown(&request->viewer, item));
}

/* Lays the body's fields over the item, and stores it. Fields from a later Weir stay. */
static weir_status_t change(request_t *request, json_t *item)
{
    const collection_t *collection = collection_of(request);
    json_t *fields = request->body;
    for (size_t i = 0; i < COUNT_OF(own_fields); i++)
        json_object_del(fields, own_fields[i]);
    for (const field_t *field = collection->fields; field->key; field++) {
        if (!json_object_get(fields, field->key))
            json_object_set(fields, field->key, json_object_get(item, field->key));
        json_object_del(item, field->key);
    }
    TRY(fields_check(fields, collection->fields));
    TRY(collection->check(&request->viewer, fields));
    json_object_update(item, fields);
    return store_write(collection->name, item);
}

static weir_status_t post_item(request_t *request)
{
    const viewer_t *viewer = &request->viewer;
    json_t *item =
        OBJECT("author", text_json(viewer_name(viewer)), "author_id", text_json(viewer_id(viewer)));
    weir_status_t status = change(request, item);
    path_t token;
    if (status == WEIR_OK && collection_of(request)->fields == collaborator_fields &&
        (status = collaborator_issue_token(item, &token)) == WEIR_OK)
        json_object_set_new(item, "token", json_string(token.s));
    return reply_if(request, status, item_shown(viewer, item));
}

/* A client that sends back an item's "modified" changes only the item that it has seen. */
static weir_status_t check_unchanged(const request_t *request, const json_t *item)
{
    const json_t *seen = json_object_get(request->body, "modified");
    if (!seen || json_is_null(seen) ||
        json_number_value(seen) == json_number_value(json_object_get(item, "modified")))
        return WEIR_OK;
    return fail(WEIR_BUSY, "someone has changed it since it was opened; look at it again");
}

static weir_status_t change_item(request_t *request)
{
    json_t *item;
    bool removes = strcmp(request->method, "DELETE") == 0;
    pthread_mutex_lock(&change_lock);
    weir_status_t status = read_item(request, true, &item);
    if (removes && status == WEIR_CORRUPT && request->viewer.role == ROLE_OWNER)
        status = WEIR_OK;
    if (status == WEIR_OK)
        status = check_unchanged(request, item);
    if (status == WEIR_OK)
        status = removes ? store_remove(collection_of(request)->name, id_of(request))
                         : change(request, item);
    pthread_mutex_unlock(&change_lock);
    return reply_if(request, status, item ? item_shown(&request->viewer, item) : json_object());
}

/* clang-format off */
#define ROUTES(name, reader, writer, filters)                                                      \
    {"GET", (name), reader, filters, get_items, LOAD_HEAVY},                                       \
    {"POST", (name), writer, "", post_item, LOAD_LIGHT},                                           \
    {"GET", name "/", reader, "", get_item, LOAD_LIGHT},                                           \
    {"PUT", name "/", writer, "", change_item, LOAD_LIGHT},                                        \
    {"DELETE", name "/", writer, "", change_item, LOAD_LIGHT}
/* clang-format on */

const route_t collection_routes[] = {
    ROUTES("notes", ROLE_READ, ROLE_NOTE, "run data var step"),
    ROUTES("layouts", ROLE_READ, ROLE_NOTE, "run"),
    ROUTES("collaborators", ROLE_OWNER, ROLE_OWNER, ""),
    ROUTES("scripts", ROLE_READ, ROLE_OWNER, ""),
    ROUTES("machines", ROLE_OWNER, ROLE_OWNER, ""),
    {"GET", "analyses", ROLE_READ, "script", get_items, LOAD_HEAVY},
    {"GET", "analyses/", ROLE_READ, "", get_item, LOAD_LIGHT},
    {"DELETE", "analyses/", ROLE_OWNER, "", change_item, LOAD_LIGHT},
    {0},
};
