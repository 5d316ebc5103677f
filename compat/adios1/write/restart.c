#include "write/restart.h"

#include "outcome.h"
#include "read/file.h"
#include "write/plan.h"

struct restart {
    file_t *file;
    int rank;
    list_t wishes;
};

typedef struct wish {
    void *buffer;
    uint64_t bytes;
    bool pads;
    char name[];
} wish_t;

int restart_open(const group_t *group, const char *name, int rank, restart_t **restart)
{
    bool by_name = false, by_group = false;
    weir_has_section(name, WEIR_FOR_READER, NULL, &by_name);
    weir_has_section(group->name, WEIR_FOR_READER, NULL, &by_group);
    const method_t *method = group->methods.count ? group->methods.items[0] : NULL;
    char *path = by_name || !method ? text_copy(name) : path_join(method->base_path, name);
    file_t *file;
    int code = file_open_whole(by_group && !by_name ? group->name : path, &file);
    free(path);
    TRY(code);
    catalog_view(&file->catalog, catalog_group(&file->catalog, group->name));
    *restart = copy_of(&(restart_t){.file = file, .rank = rank}, sizeof **restart);
    return 0;
}

void restart_add(restart_t *restart, const char *name, void *buffer, uint64_t bytes, bool pads)
{
    wish_t *wish = list_add(&restart->wishes, zeroed(1, sizeof *wish + strlen(name) + 1));
    *wish = (wish_t){buffer, bytes, pads};
    memcpy(wish->name, name, strlen(name) + 1);
}

static int grant(restart_t *restart, const wish_t *wish)
{
    const entry_t *entry;
    const weir_variable_t *variable;
    TRY(catalog_variable(&restart->file->catalog, wish->name, &entry));
    TRY(file_enter(restart->file, entry, entry_steps(entry) - 1, &variable));
    size_t block = 0;
    while (block < variable->block_count && variable->blocks[block]->rank != restart->rank)
        block++;
    if (block == variable->block_count)
        return fail(err_invalid_varname,
                    "%s: rank %d wrote no '%s'; mode r needs the ranks that wrote the file",
                    restart->file->shown.path, restart->rank, wish->name);
    weir_reader_t *reader = restart->file->source->reader;
    if (variable->type != WEIR_STRING || !wish->pads)
        return code_of(weir_read_block(reader, variable->name, variable->type, block, wish->buffer,
                                       wish->bytes),
                       err_file_read_error);
    const void *text;
    TRY(code_of(weir_borrow_block(reader, variable->name, WEIR_STRING, block, &text),
                err_file_read_error));
    memset(wish->buffer, ' ', wish->bytes);
    memcpy(wish->buffer, text, MIN(strlen(text), wish->bytes));
    return 0;
}

int restart_read(restart_t *restart)
{
    int code = 0;
    /* One that is missing does not keep the others from being read. */
    for (size_t i = 0; i < restart->wishes.count; i++) {
        int granted = grant(restart, restart->wishes.items[i]);
        code = granted ? report(granted) : code;
    }
    return code ? fail(code, "%s", adios_errmsg()) : 0;
}

void restart_free(restart_t *restart)
{
    if (!restart)
        return;
    adios_read_close(&restart->file->shown);
    list_free(&restart->wishes, free);
    free(restart);
}
