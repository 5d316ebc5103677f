#include "revisions.h"

typedef struct revision {
    char *name;
    int group, id;
    nc_type type;
    size_t count;
    void *data;
} revision_t;

static revision_t *find(const revisions_t *revisions, int group, int id, const char *name)
{
    for (size_t i = 0; i < revisions->count; i++) {
        revision_t *revision = revisions->items[i];
        if (revision->group == group && revision->id == id && strcmp(revision->name, name) == 0)
            return revision;
    }
    return NULL;
}

bool revisions_have(const revisions_t *revisions, int group, int id, const char *name)
{
    return find(revisions, group, id, name) != NULL;
}

/* The pointers, and then the texts, in one allocation. */
static void *copy_strings(const char *const *strings, size_t count)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += sizeof *strings + strlen(strings[i]) + 1;
    char **copy = (char **)malloc(size);
    if (!copy)
        return NULL;
    char *text = (char *)(copy + count);
    for (size_t i = 0; i < count; i++) {
        copy[i] = text;
        text = stpcpy(text, strings[i]) + 1;
    }
    return (void *)copy;
}

static void *copy_values(const form_t *form)
{
    if (form->type == NC_STRING)
        return copy_strings((const char *const *)form->data, form->count);
    void *copy = malloc(form->bytes + 1);
    return copy && form->bytes ? memcpy(copy, form->data, form->bytes) : copy;
}

weir_status_t revisions_keep(revisions_t *revisions, int group, int id, const form_t *form)
{
    revision_t *revision = find(revisions, group, id, form->name);
    if (!revision && !(revision = LIST_ADD(*revisions)))
        return fail_memory();
    free(revision->name);
    free(revision->data);
    *revision =
        (revision_t){strdup(form->name), group, id, form->type, form->count, copy_values(form)};
    return revision->name && revision->data ? WEIR_OK : fail_memory();
}

int revisions_write(const revisions_t *revisions)
{
    int code = NC_NOERR;
    for (size_t i = 0; code == NC_NOERR && i < revisions->count; i++) {
        const revision_t *revision = revisions->items[i];
        code = nc_put_att(revision->group, revision->id, revision->name, revision->type,
                          revision->count, revision->data);
    }
    return code;
}

void revisions_free(revisions_t *revisions)
{
    for (size_t i = 0; i < revisions->count; i++)
        free(revisions->items[i]->data);
    LIST_FREE(*revisions);
}
