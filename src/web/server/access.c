#include "web/server/access.h"

#include <openssl/crypto.h>

#include "web/server/history.h"
#include "web/server/results.h"
#include "web/server/site.h"
#include "web/server/store.h"

static bool is_same_secret(const char *given, const char *known)
{
    return known && strlen(given) == strlen(known) &&
           CRYPTO_memcmp(given, known, strlen(known)) == 0;
}

/* A collaborator's token starts with the id of their item. */
viewer_t viewer_of(const char *token)
{
    if (!token)
        return (viewer_t){0};
    if (is_same_secret(token, site.token))
        return (viewer_t){.role = ROLE_OWNER};
    json_t *item;
    char digest[2 * DIGEST_BYTES + 1];
    digest_digits(digest, token);
    if (store_read("collaborators", path_of("%.*s", ID_DIGITS, token).s, &item) == WEIR_OK &&
        is_same_secret(digest, field_text(item, "digest")) && field_text(item, "role"))
        return (viewer_t){strcmp(field_text(item, "role"), "note") ? ROLE_READ : ROLE_NOTE, item,
                          json_object()};
    json_decref(item);
    return (viewer_t){0};
}

viewer_t viewer_copy(const viewer_t *viewer)
{
    return (viewer_t){viewer->role, json_incref(viewer->collaborator),
                      json_incref(viewer->results)};
}

void viewer_free(viewer_t *viewer)
{
    json_decref(viewer->collaborator);
    json_decref(viewer->results);
}

bool viewer_is_stale(const viewer_t *viewer)
{
    json_t *item = NULL;
    bool is_stale =
        viewer->collaborator && (store_read("collaborators", viewer_id(viewer), &item) != WEIR_OK ||
                                 !json_equal(item, viewer->collaborator));
    json_decref(item);
    return is_stale || results_are_stale(viewer->results);
}

weir_status_t collaborator_issue_token(json_t *item, path_t *token)
{
    char secret[2 * TOKEN_BYTES + 1], digest[2 * DIGEST_BYTES + 1];
    TRY(random_digits(secret, TOKEN_BYTES));
    *token = path_of("%s%s", field_text(item, "id"), secret);
    digest_digits(digest, token->s);
    json_object_set_new(item, "digest", json_string(digest));
    return store_write("collaborators", item);
}

const char *viewer_id(const viewer_t *viewer)
{
    return viewer->collaborator ? field_text(viewer->collaborator, "id") : "owner";
}

const char *viewer_name(const viewer_t *viewer)
{
    return viewer->collaborator ? field_text(viewer->collaborator, "name") : site.user;
}

const char *role_name(role_t role)
{
    return (const char *const[]){"", "read", "note", "owner"}[role];
}

/* Tells whether a shared run brings the thing with it. */
typedef bool has_t(const char *run, const char *name);

static bool brings(const char *shared, const char *name, has_t *has)
{
    return shared && (strcmp(shared, name) == 0 || (has && is_run(shared) && has(shared, name)));
}

static weir_status_t check(const viewer_t *viewer, const char *name, has_t *has)
{
    if (viewer->role == ROLE_OWNER)
        return WEIR_OK;
    const json_t *runs = json_object_get(viewer->collaborator, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (brings(json_string_value(json_array_get(runs, i)), name, has))
            return WEIR_OK;
    path_t analysis = results_run_around(viewer->results, runs, name);
    if (*analysis.s && brings(analysis.s, name, has))
        return WEIR_OK;
    return fail(WEIR_DENIED, "'%.300s' has not been shared with you", name);
}

weir_status_t viewer_check_run(const viewer_t *viewer, const char *run)
{
    return check(viewer, run, NULL);
}

weir_status_t viewer_check_data(const viewer_t *viewer, const char *data)
{
    return check(viewer, data, history_has_data);
}

static bool has_file(const char *run, const char *path)
{
    return after_prefix(path, path_of("%s/logs/", run).s) || history_has_file(run, path);
}

weir_status_t viewer_check_file(const viewer_t *viewer, const char *path)
{
    return check(viewer, path, has_file);
}
