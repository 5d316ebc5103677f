#include "web/server/store.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "web/server/disk.h"
#include "web/server/site.h"

#define STORE_FOLDER ".weir-web"

enum { FORMAT = 1, ITEM_BYTES = 256 << 10, COLLECTION_BYTES = 8 << 20, MOST_ITEMS = 10000 };

/* An item can grant access or name a command, so nobody else may have put it there. */
static weir_status_t check_folder(const char *path, bool create)
{
    struct stat about;
    if (create && mkdir(path, 0700) != 0 && errno != EEXIST)
        return fail_errno("cannot make '%s'", path);
    if (lstat(path, &about) != 0)
        return fail_errno("cannot open '%s'", path);
    if (!S_ISDIR(about.st_mode) || about.st_uid != geteuid() || about.st_mode & 022)
        return fail(WEIR_DENIED, "'%s' must be a folder of yours that nobody else can write", path);
    return WEIR_OK;
}

static weir_status_t find_folder(const char *collection, bool create, path_t *folder)
{
    *folder = path_of("%s/" STORE_FOLDER "/%s", site.root.s, collection);
    TRY(check_folder(folder_of(folder->s).s, create));
    return check_folder(folder->s, create);
}

static bool starts_with_id(const char *name, const char *ending)
{
    return strspn(name, "0123456789abcdef") == ID_DIGITS && strcmp(name + ID_DIGITS, ending) == 0;
}

static weir_status_t find_item(const char *collection, const char *id, path_t *path)
{
    path_t folder;
    weir_status_t status = find_folder(collection, false, &folder);
    *path = path_of("%s/%s.json", folder.s, id);
    if (status == WEIR_NOT_FOUND || !starts_with_id(id, "") || access(path->s, F_OK) != 0)
        return fail(WEIR_NOT_FOUND, "there is no '%.40s' among the %s", id, collection);
    return status;
}

static weir_status_t load_item(const char *path, json_t **item)
{
    weir_buffer_t text = {0};
    json_error_t error;
    weir_status_t status = file_load(path, 2 * ITEM_BYTES, &text);
    *item = status == WEIR_OK ? json_loadb((char *)text.data, text.size, 0, &error) : NULL;
    weir_buffer_free(&text);
    TRY(status);
    if (!*item)
        return fail(WEIR_CORRUPT, "'%s' is damaged, at line %d: %s", path, error.line, error.text);
    json_int_t format = json_integer_value(json_object_get(*item, "format"));
    if (format == FORMAT) {
        json_object_del(*item, "format");
        json_object_set_new(*item, "id", json_stringn(basename(path), ID_DIGITS));
        return WEIR_OK;
    }
    json_decref(*item);
    *item = NULL;
    return format > FORMAT
               ? fail(WEIR_UNSUPPORTED,
                      "'%s' is of format %lld, from a later version of Weir; upgrade to use it",
                      path, format)
               : fail(WEIR_CORRUPT, "'%s' is damaged: it has no format", path);
}

weir_status_t store_read(const char *collection, const char *id, json_t **item)
{
    path_t path;
    *item = NULL;
    TRY(find_item(collection, id, &path));
    return load_item(path.s, item);
}

weir_status_t store_list(const char *collection, json_t *items, json_t *damaged)
{
    path_t path;
    weir_status_t status = find_folder(collection, false, &path);
    if (status != WEIR_OK)
        return status == WEIR_NOT_FOUND ? WEIR_OK : status;
    DIR *folder = opendir(path.s);
    if (!folder)
        return fail_errno("cannot list '%s'", path.s);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        json_t *item;
        if (!starts_with_id(entry->d_name, ".json"))
            continue;
        status = load_item(path_of("%s/%s", path.s, entry->d_name).s, &item);
        if (status == WEIR_OK)
            json_array_append_new(items, item);
        else if (status != WEIR_NOT_FOUND && damaged)
            json_array_append_new(damaged, error_json());
    }
    closedir(folder);
    list_sort(items, "created", false);
    return WEIR_OK;
}

/* A collection is read whole, so its size is bounded. */
static weir_status_t check_room(const char *path, const char *name, size_t size)
{
    if (size > ITEM_BYTES)
        return fail(WEIR_FULL, "an item may take %s", size_text(ITEM_BYTES).s);
    size_t count = 1;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat about;
        if (starts_with_id(entry->d_name, ".json") && strcmp(entry->d_name, name) != 0 &&
            fstatat(dirfd(folder), entry->d_name, &about, 0) == 0) {
            count++;
            size += (size_t)about.st_size;
        }
    }
    if (folder)
        closedir(folder);
    if (count > MOST_ITEMS || size > COLLECTION_BYTES)
        return fail(WEIR_FULL, "the %s may be %d, and take %s; delete some", basename(path),
                    MOST_ITEMS, size_text(COLLECTION_BYTES).s);
    return WEIR_OK;
}

weir_status_t store_write(const char *collection, json_t *item)
{
    path_t folder;
    TRY(find_folder(collection, true, &folder));
    double now = clock_wall();
    if (!field_text(item, "id")) {
        char id[ID_DIGITS + 1];
        TRY(random_digits(id, ID_BYTES));
        json_object_set_new(item, "id", json_string(id));
        json_object_set_new(item, "created", json_real(now));
    }
    json_object_set_new(item, "modified", json_real(now));

    json_t *stored = OBJECT("format", json_integer(FORMAT));
    json_object_update(stored, item);
    json_object_del(stored, "id");
    char *text = json_dumps(stored, JSON_COMPACT);
    json_decref(stored);
    path_t path = path_of("%s/%s.json", folder.s, field_text(item, "id"));
    weir_status_t status =
        text ? check_room(folder.s, basename(path.s), strlen(text)) : fail_memory();
    if (status == WEIR_OK)
        status = file_store(path.s, text, 0600);
    free(text);
    return status;
}

weir_status_t store_remove(const char *collection, const char *id)
{
    path_t path;
    TRY(find_item(collection, id, &path));
    return unlink(path.s) == 0 ? WEIR_OK : fail_errno("cannot remove '%s'", path.s);
}

uint64_t store_version(const char *collection)
{
    return path_version(path_of("%s/" STORE_FOLDER "/%s", site.root.s, collection).s);
}
