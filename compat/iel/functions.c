#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

#include "functions.h"
#include "tuple_server.h"

static const char executable[] = "/proc/self/exe";

static struct added {
    char *name;
    IEL_module_fn *function;
} * added;
static size_t added_count;

int IELAddModule(IEL_module_fn *function, const char *name)
{
    if (!function || !name)
        return conclude("IELAddModule", weir_fail(WEIR_INVALID, "it needs a function and a name"));
    added = must(realloc(added, (added_count + 1) * sizeof *added));
    added[added_count++] = (struct added){must(strdup(name)), function};
    return IEL_SUCCESS;
}

int ielTupleServer(IEL_exec_info_t *exec_info)
{
    (void)exec_info;
    return IEL_SUCCESS;
}

/* ---- Symbols ---- */

/* As `weir modmaker`, C and Fortran spell a name, in the order of preference. */
enum { SPELLINGS = 3 };

typedef struct search {
    char names[SPELLINGS][256];
    uintptr_t addresses[SPELLINGS];
} search_t;

static search_t search_for(const char *name)
{
    search_t search = {0};
    snprintf(search.names[0], sizeof search.names[0], "iel_module_%s", name);
    snprintf(search.names[1], sizeof search.names[1], "%s", name);
    snprintf(search.names[2], sizeof search.names[2], "%s_", name);
    return search;
}

static bool may_be_module(const char *name)
{
    return name[0] != '_' && strcmp(name, "main") != 0;
}

static void match(const char *name, uintptr_t address, void *context)
{
    search_t *search = context;
    for (int i = 0; i < SPELLINGS; i++)
        if (strcmp(name, search->names[i]) == 0 && may_be_module(name))
            search->addresses[i] = address;
}

static weir_status_t find_in(const char *path, const char *name, uintptr_t *address)
{
    search_t search = search_for(name);
    TRY(symbols_visit(path, match, &search));
    for (int i = 0; i < SPELLINGS; i++)
        if ((*address = search.addresses[i]))
            return WEIR_OK;
    return weir_fail(WEIR_NOT_FOUND, "%s has no function '%s'%s",
                     path == executable ? "the driver" : path, name,
                     path == executable ? "; --list names those that it has" : "");
}

static int note_first_base(struct dl_phdr_info *object, size_t size, void *base)
{
    (void)size;
    *(uintptr_t *)base = object->dlpi_addr;
    return 1;
}

/* One that is found in the executable is added, so that it is looked for once. */
static weir_status_t find_static(const char *name, IEL_module_fn **function)
{
    for (size_t i = added_count; i-- > 0;)
        if (strcmp(added[i].name, name) == 0) {
            *function = added[i].function;
            return WEIR_OK;
        }
    uintptr_t address = 0, base = 0;
    TRY(find_in(executable, name, &address));
    dl_iterate_phdr(note_first_base, &base);
    *function = (IEL_module_fn *)(base + address);
    IELAddModule(*function, name);
    return WEIR_OK;
}

static void print_name(const char *name, uintptr_t address, void *context)
{
    (void)address, (void)context;
    int length = (int)strlen(name);
    if (length > 0 && may_be_module(name))
        printf("%.*s\n", length - (name[length - 1] == '_'), name);
    if (length > 0 && may_be_module(name) && name[length - 1] == '_')
        puts(name);
}

weir_status_t functions_list(void)
{
    puts("ielTupleServer");
    for (size_t i = 0; i < added_count; i++)
        if (added[i].function != ielTupleServer)
            puts(added[i].name);
    return symbols_visit(executable, print_name, NULL);
}

/* ---- Libraries ---- */

/* False for a bare name that is not beside the workflow's file, and so is the loader's to find. */
static bool locate(const char *library, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", library[0] == '/' ? "" : driver.workflow->folder,
             library + (library[0] == '/'));
    if (strchr(library, '/') || access(path, F_OK) == 0)
        return true;
    snprintf(path, PATH_MAX, "%s", library);
    return false;
}

static int note_name(struct dl_phdr_info *object, size_t size, void *names)
{
    (void)size;
    weir_buffer_raw(names, object->dlpi_name, strlen(object->dlpi_name) + 1);
    return 0;
}

/* A module's library is unloaded after each run, so that the next finds its variables fresh. Those
 * that it brought in must stay: OpenMP's, for one, has threads in it. */
static void keep_all_but(const void *library)
{
    weir_buffer_t names = {0};
    dl_iterate_phdr(note_name, &names);
    for (size_t at = 0; at < names.size; at += strlen((char *)names.data + at) + 1) {
        const char *name = (char *)names.data + at;
        void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
        if (handle == library)
            dlclose(handle);
    }
    weir_buffer_free(&names);
}

static weir_status_t load(const weir_module_t *module, IEL_module_fn **function, void **library)
{
    char path[PATH_MAX];
    locate(module->library, path);
    bool is_new = !(*library = dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    if (is_new && !(*library = dlopen(path, RTLD_NOW)))
        return weir_fail(WEIR_NOT_FOUND, "%s", dlerror());
    if (is_new)
        keep_all_but(*library);
    search_t search = search_for(module->function);
    for (int i = 0; i < SPELLINGS; i++)
        if ((*function = (IEL_module_fn *)dlsym(*library, search.names[i])))
            return WEIR_OK;
    return weir_fail(WEIR_NOT_FOUND, "%s has no function '%s'", path, module->function);
}

static weir_status_t at_line_of(const weir_module_t *module, weir_status_t status)
{
    return status == WEIR_OK ? status
                             : weir_fail(status, "%s:%d: %s", driver.workflow->path, module->line,
                                         weir_last_error());
}

weir_status_t function_check(const weir_module_t *module)
{
    IEL_module_fn *function;
    uintptr_t address;
    char path[PATH_MAX];
    if (module->tuple_server || (module->dynamic && !locate(module->library, path)))
        return WEIR_OK;
    return at_line_of(module, module->dynamic ? find_in(path, module->function, &address)
                                              : find_static(module->function, &function));
}

weir_status_t function_load(const weir_module_t *module, IEL_module_fn **function, void **library)
{
    *library = NULL;
    return at_line_of(module, module->dynamic ? load(module, function, library)
                                              : find_static(module->function, function));
}
