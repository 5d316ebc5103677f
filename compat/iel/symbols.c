/* The functions that an executable or a library defines. dlsym() would need -rdynamic, could not
 * list them, and would take the C library's `sleep` for a module. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "functions.h"

typedef ElfW(Ehdr) header_t;
typedef ElfW(Shdr) section_t;
typedef ElfW(Sym) symbol_t;

/* NULL unless it is all within the file. */
static const void *part_of(weir_bytes_t file, uint64_t offset, uint64_t size, size_t alignment)
{
    weir_cursor_t cursor = weir_cursor(file.data, file.size);
    weir_cursor_raw(&cursor, offset);
    return offset % alignment == 0 ? weir_cursor_raw(&cursor, size) : NULL;
}

static bool visit_table(weir_bytes_t file, const section_t *table, const section_t *strings,
                        symbol_fn *visit, void *context)
{
    const symbol_t *symbols = part_of(file, table->sh_offset, table->sh_size, _Alignof(symbol_t));
    const char *names = part_of(file, strings->sh_offset, strings->sh_size, 1);
    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1] != '\0')
        return false;
    for (const symbol_t *at = symbols; at < symbols + table->sh_size / sizeof *at; at++)
        if (ELF64_ST_TYPE(at->st_info) == STT_FUNC && ELF64_ST_BIND(at->st_info) != STB_LOCAL &&
            at->st_shndx != SHN_UNDEF && at->st_name < strings->sh_size)
            visit(names + at->st_name, at->st_value, context);
    return true;
}

static bool visit_file(weir_bytes_t file, symbol_fn *visit, void *context)
{
    const header_t *header = part_of(file, 0, sizeof *header, 1);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    const section_t *table = NULL,
                    *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof(section_t),
                                        _Alignof(section_t));
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
    return table && table->sh_link < header->e_shnum &&
           visit_table(file, table, &sections[table->sh_link], visit, context);
}

weir_status_t symbols_visit(const char *path, symbol_fn *visit, void *context)
{
    struct stat facts = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return weir_fail(WEIR_NOT_FOUND, "cannot open %s: %s", path, strerror(errno));
    fstat(descriptor, &facts);
    size_t size = (size_t)facts.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    bool sound = data != MAP_FAILED && visit_file((weir_bytes_t){data, size}, visit, context);
    if (data != MAP_FAILED)
        munmap(data, size);
    return sound ? WEIR_OK : weir_fail(WEIR_INVALID, "%s is not a shared library", path);
}
