/* Walks the groups, following links of every kind. */
#include <hdf5_hl.h>
#include <search.h>

#include "source.h"

/* Links can make a small file seem endless. */
enum { MOST_ENTRIES = 1 << 20, MOST_DEPTH = 256 };

typedef struct walk {
    source_t *source;
    const entry_t *group;
    const struct walk *parent;
    int depth;
    weir_status_t status;
} walk_t;

static identity_t identity_of(hid_t object)
{
    H5G_stat_t about = {0};
    H5Gget_objinfo(object, ".", true, &about);
    return (identity_t){{about.fileno[0], about.fileno[1]}, {about.objno[0], about.objno[1]}};
}

static int compare_identities(const void *a, const void *b)
{
    return memcmp(&((const entry_t *)a)->identity, &((const entry_t *)b)->identity,
                  sizeof(identity_t));
}

const entry_t *inventory_scale(const source_t *source, const entry_t *entry, int d)
{
    entry_t key = {.identity =
                       entry->is_scale && entry->ndim == 1 ? entry->identity : entry->scales[d]};
    void *const *found =
        (void *const *)tfind(&key, &source->scales_by_identity, compare_identities);
    return found ? *found : NULL;
}

static herr_t note_scale(hid_t dataset, unsigned d, hid_t scale, void *identity)
{
    (void)dataset, (void)d;
    *(identity_t *)identity = identity_of(scale);
    return 1;
}

static void note_scales(const source_t *source, hid_t dataset, entry_t *entry)
{
    LOADED loaded = {0};
    const char *text = attribute_text(dataset, "CLASS", &loaded);
    entry->is_scale = text && loaded.width && strcmp(text, "DIMENSION_SCALE") == 0;
    text = entry->is_scale ? attribute_text(dataset, "NAME", &loaded) : NULL;
    entry->hidden = text && begins_with(text, PLACEHOLDER);
    /* A copy of a dataset may refer to scales that were left behind, and then has none. */
    for (int d = 0; !source->is_own && d < entry->ndim && H5Aexists(dataset, "DIMENSION_LIST") > 0;
         d++)
        H5DSiterate_scales(dataset, (unsigned)d, NULL, note_scale, &entry->scales[d]);
}

/* Adds a copy of `model`, or of one member of it. */
static weir_status_t add_variable(source_t *source, const entry_t *model, const char *member,
                                  hid_t stored)
{
    entry_t *entry = LIST_ADD(source->variables);
    if (!entry)
        return fail_memory();
    *entry = *model;
    entry->name = entry->path = NULL;
    entry->form = form_of(stored);
    entry->is_scale &= !member;
    TRY(print_text(&entry->name, "%s%s%s", model->name, member ? "/" : "", member ? member : ""));
    TRY(print_text(&entry->path, "%s", model->path));
    if (member)
        TRY(print_text(&entry->member, "%s", member));
    if (entry->is_scale && !tsearch(entry, &source->scales_by_identity, compare_identities))
        return fail_memory();
    const char *problem =
        strlen(entry->name) > WEIR_MAX_NAME ? "has too long a name" : entry->form.problem;
    entry->hidden |= problem != NULL;
    return problem ? source_unsupported(source, "dataset", entry->name, problem) : WEIR_OK;
}

static weir_status_t add_members(source_t *source, const entry_t *model, hid_t stored)
{
    for (int i = 0; i < H5Tget_nmembers(stored); i++) {
        HANDLE type = H5Tget_member_type(stored, (unsigned)i);
        char *member = H5Tget_member_name(stored, (unsigned)i);
        weir_status_t status = member ? add_variable(source, model, member, type) : fail_memory();
        H5free_memory(member);
        TRY(status);
    }
    return WEIR_OK;
}

static weir_status_t add_dataset(source_t *source, entry_t *model, hid_t dataset)
{
    char room[PATH_MAX];
    const char *problem = storage_problem(dataset, room, sizeof room);
    HANDLE stored = H5Dget_type(dataset);
    HANDLE space = H5Dget_space(dataset);
    hsize_t lengths[H5S_MAX_RANK] = {0}, most[H5S_MAX_RANK] = {0};
    model->ndim = H5Sget_simple_extent_dims(space, lengths, most);
    TRY(check_read(model->ndim, model->name));
    if (problem || model->ndim > WEIR_MAX_DIMS + 1)
        return source_unsupported(source, "dataset", model->name,
                                  problem ? problem : "has too many dimensions");
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        model->ndim = 1;
    for (int d = 0; d < model->ndim; d++)
        model->shape[d] = lengths[d];
    model->extendible = most[0] == H5S_UNLIMITED;
    note_scales(source, dataset, model);
    if (H5Tget_class(stored) == H5T_COMPOUND && !form_of(stored).type)
        return add_members(source, model, stored);
    return add_variable(source, model, NULL, stored);
}

static weir_status_t walk_group(source_t *source, const walk_t *parent, const char *path, hid_t id);

static weir_status_t add_object(walk_t *walk, char *path, hid_t id)
{
    source_t *source = walk->source;
    LOADED loaded = {0};
    entry_t model = {.name = path, .path = path, .identity = identity_of(id)};
    if (source->is_own) {
        const char *name = attribute_text(id, OWN_NAME, &loaded);
        model.name = name ? (char *)name : path;
        model.constant = H5Aexists(id, OWN_CONSTANT) > 0;
    }
    if (H5Iget_type(id) == H5I_DATASET)
        return add_dataset(source, &model, id);
    if (H5Iget_type(id) != H5I_GROUP)
        return H5Aget_num_attrs(id) > 0
                   ? source_unsupported(source, "named type", path, "has attributes")
                   : WEIR_OK;
    if (!source->is_own || !attribute_number(id, OWN_BLOCKS, WEIR_U64, &model.blocks))
        return walk_group(source, walk, path, id);
    HANDLE first = H5Dopen2(id, "0", H5P_DEFAULT);
    TRY(check_read(first, path));
    return add_dataset(source, &model, first);
}

static weir_status_t follow(walk_t *walk, hid_t group, const char *name, H5L_type_t kind,
                            char *path)
{
    source_t *source = walk->source;
    if (source->is_own && strcmp(path, OWN_VIEWS) == 0)
        return WEIR_OK;
    if (source->variables.count + source->groups.count >= MOST_ENTRIES)
        return fail(WEIR_UNSUPPORTED, "'%s' has over %d datasets and groups", source->path,
                    MOST_ENTRIES);
    HANDLE id = H5Oopen(group, name, H5P_DEFAULT);
    if (id < 0 && kind != H5L_TYPE_HARD)
        return source_unsupported(source, "link", path, "leads to nothing that can be opened");
    TRY(check_read(id, path));
    return add_object(walk, path, id);
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    walk_t *walk = context;
    char *path;
    walk->status = print_text(&path, "%s%s", walk->group->name, name);
    if (walk->status == WEIR_OK)
        walk->status = follow(walk, group, name, link->type, path);
    free(path);
    return walk->status != WEIR_OK;
}

static weir_status_t walk_group(source_t *source, const walk_t *parent, const char *path, hid_t id)
{
    entry_t key = {.identity = identity_of(id)};
    for (const walk_t *above = parent; above; above = above->parent)
        if (compare_identities(above->group, &key) == 0)
            return source_unsupported(source, "link", path, "leads back to a group that holds it");
    if (parent && parent->depth == MOST_DEPTH)
        return source_unsupported(source, "group", path, "lies over 256 groups deep");
    entry_t *group = LIST_ADD(source->groups);
    if (!group)
        return fail_memory();
    *group = key;
    TRY(print_text(&group->name, "%s%s", parent ? path : "", parent ? "/" : ""));
    TRY(print_text(&group->path, "%s", path));

    HANDLE creation = H5Gget_create_plist(id);
    unsigned ordered = 0;
    H5Pget_link_creation_order(creation, &ordered);
    walk_t walk = {source, group, parent, parent ? parent->depth + 1 : 0, WEIR_OK};
    hsize_t links = 0;
    TRY(check_read(H5Literate(id, ordered ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, &links,
                              visit_link, &walk),
                   path));
    if (parent && !links && H5Aget_num_attrs(id) == 0 && !source->quiet)
        host->warn("%s: group '%s' is left out, since it is empty", source->path, path);
    return walk.status;
}

weir_status_t inventory_take(source_t *source)
{
    return walk_group(source, NULL, ".", source->top);
}

void inventory_free(source_t *source)
{
    values_forget(source);
    for (size_t i = 0; i < source->variables.count; i++) {
        free(source->variables.items[i]->path);
        free(source->variables.items[i]->member);
    }
    for (size_t i = 0; i < source->groups.count; i++)
        free(source->groups.items[i]->path);
    tdestroy(source->by_name, leave_alone);
    tdestroy(source->scales_by_identity, leave_alone);
    LIST_FREE(source->variables);
    LIST_FREE(source->groups);
    source->by_name = source->scales_by_identity = NULL;
    source->variables.items = source->groups.items = NULL;
}
