#include "web/server/catalog.h"

#include <dirent.h>
#include <fcntl.h>

#include <weir/dir.h>
#include <weir/flow.h>
#include <weir/store.h>

#include "web/server/dataset.h"
#include "web/server/disk.h"
#include "web/server/history.h"
#include "web/server/site.h"

#define POOL_PATIENCE 0.5 /* seconds */

enum { MOST_LEVELS = 8, MOST_ENTRIES = 200000, MOST_FOUND = 10000, MOST_IN_POOL = 100 };

/* A list that is NULL is not wanted. */
typedef struct search {
    json_t *runs, *datasets, *workflows;
    size_t entries;
    bool truncated;
} search_t;

static void add(search_t *search, json_t *list, json_t *item, const char *path)
{
    struct stat about;
    if (json_is_object(item))
        json_object_set_new(item, "modified",
                            number_json(stat(path, &about) == 0 ? modified_time(&about) : NAN));
    search->truncated |= json_array_size(list) == MOST_FOUND;
    json_array_append_new(json_array_size(list) < MOST_FOUND ? list : NULL, item);
}

/* ---- Pools ---- */

/* A name's row is followed by those of its blocks, which go on after a line break. */
static void list_pool(search_t *search, const char *folder, const char *path)
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.directory = folder, options.bucket = "weir.arrays", options.timeout = POOL_PATIENCE;
    weir_pool_t *pool;
    if (weir_pool_open(&pool, path, &options) != WEIR_OK)
        return;
    path_t after = {""};
    bool has_more = true;
    for (int i = 0; has_more; i++) {
        weir_range_t range = {.after = {i ? after.s : NULL, strlen(after.s)}, .limit = 1};
        weir_cells_t *rows;
        if (weir_list_rows(pool, &range, &rows) != WEIR_OK)
            break;
        const char *name = rows->count ? rows->items[0].name.data : "";
        search->truncated |= *name && i == MOST_IN_POOL;
        has_more = *name && i < MOST_IN_POOL;
        if (has_more && !strpbrk(name, "\n@"))
            add(search, search->datasets,
                dataset_json(path_of("pool:%s/%s@%s", path, name, site_relative(folder)).s),
                folder);
        after = path_of("%.*s\n~", (int)strcspn(name, "\n"), name);
        weir_cells_free(rows);
    }
    weir_pool_close(pool);
}

static void note_entry(const weir_dir_item_t *item, void *paths)
{
    if (item->member_count > 0 && !item->delegate && !strchr(item->path, '@'))
        json_array_append_new(paths, text_json(item->path));
}

static void list_pools(search_t *search, const char *folder)
{
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.timeout = POOL_PATIENCE;
    weir_dir_t *dir;
    if (site_check_links(folder) != WEIR_OK || weir_dir_open(&dir, folder, &options) != WEIR_OK)
        return;
    json_t *paths = json_array();
    (void)weir_dir_list(dir, "/", note_entry, paths);
    weir_dir_close(dir);
    for (size_t i = 0; i < json_array_size(paths); i++)
        list_pool(search, folder, json_string_value(json_array_get(paths, i)));
    json_decref(paths);
}

/* ---- Folders ---- */

static void search_folder(search_t *search, const char *path, int level);

static void consider_stream(search_t *search, const char *contact)
{
    const char *relative = site_relative(contact);
    path_t name = path_of("stream:%.*s", (int)(strlen(relative) - strlen(".contact")), relative);
    dataset_t dataset;
    if (dataset_find(&dataset, name.s) == WEIR_OK && dataset_is_streaming(&dataset))
        add(search, search->datasets, dataset_json(dataset.id.s), contact);
}

static void consider(search_t *search, const char *path, bool is_folder, int level)
{
    const char *relative = site_relative(path), *name = basename(path);
    if (*name == '.') {
        if (is_folder && strcmp(name, ".weir") == 0)
            search_folder(search, path, MOST_LEVELS);
    } else if (is_folder && is_run(relative)) {
        add(search, search->runs, text_json(relative), path);
        if (search->datasets && weir_run_check(path) == WEIR_OK)
            search_folder(search, path, level); /* for its pools */
    } else if (dataset_format(name)) {
        dataset_t dataset;
        if (search->datasets && dataset_find(&dataset, path_of("./%s", relative).s) == WEIR_OK)
            add(search, search->datasets, dataset_json(dataset.id.s), path);
    } else if (is_folder) {
        if (!strstr(name, ".bp.dir") &&
            !(is_run(folder_of(relative).s) && is_among(name, "logs config")))
            search_folder(search, path, level + 1);
    } else if (search->workflows && is_among(ending_of(name), "cfg")) {
        add(search, search->workflows, OBJECT("path", text_json(relative)), path);
    } else if (search->datasets && strcmp(ending_of(name), "contact") == 0) {
        consider_stream(search, path);
    }
}

/* Links are passed over: what they lead to is either met by its own name, or outside. */
static void search_folder(search_t *search, const char *path, int level)
{
    search->truncated |= level > MOST_LEVELS;
    DIR *folder = level > MOST_LEVELS ? NULL : opendir(path);
    bool hosts_pools = false;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (++search->entries > MOST_ENTRIES) {
            search->truncated = true;
            break;
        }
        struct stat about = {.st_mode = DTTOIF(entry->d_type)};
        if (entry->d_type == DT_UNKNOWN)
            fstatat(dirfd(folder), name, &about, AT_SYMLINK_NOFOLLOW);
        path_t inner = path_of("%s/%s", path[1] ? path : "", name);
        if (strspn(name, "0123456789") == 10 && strcmp(name + 10, ".contact") == 0)
            hosts_pools = true;
        else if (*inner.s && (S_ISDIR(about.st_mode) || S_ISREG(about.st_mode)))
            consider(search, inner.s, S_ISDIR(about.st_mode), level);
    }
    if (folder)
        closedir(folder);
    if (hosts_pools && search->datasets)
        list_pools(search, path);
}

json_t *catalog_runs(void)
{
    search_t search = {.runs = json_array(), .datasets = json_array()};
    search_folder(&search, site.root.s, 0);
    for (size_t i = json_array_size(search.runs); i-- > 0;) {
        const char *run = json_string_value(json_array_get(search.runs, i));
        if (history_version(run)) /* otherwise it is only just beginning */
            json_array_set_new(search.runs, i, history_row(run));
        else
            json_array_remove(search.runs, i);
    }
    list_sort(search.runs, "started", true);
    list_sort(search.datasets, "modified", true);
    return OBJECT("runs", search.runs, "datasets", search.datasets, "truncated",
                  json_boolean(search.truncated));
}

json_t *catalog_workflows(void)
{
    search_t search = {.workflows = json_array()};
    search_folder(&search, site.root.s, 0);
    list_sort(search.workflows, "path", false);
    return OBJECT("workflows", search.workflows, "truncated", json_boolean(search.truncated));
}

json_t *catalog_run_folders(void)
{
    search_t search = {.runs = json_array()};
    search_folder(&search, site.root.s, 0);
    return search.runs;
}
