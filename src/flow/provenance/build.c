#include "flow/provenance/build.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGEST_SECTION (16 * MIB)

/* For the caller to free, with a zero byte after it; or NULL. */
static void *read_part(int fd, uint64_t offset, uint64_t size)
{
    char *part = size <= LARGEST_SECTION ? calloc(1, size + 1) : NULL;
    if (part && io_read_at(fd, part, size, offset, "") == WEIR_OK)
        return part;
    free(part);
    return NULL;
}

static void add_compilers(json_t *build, const char *comment, size_t size)
{
    json_t *compilers = json_array();
    for (size_t at = 0; at < size; at += strlen(comment + at) + 1)
        if (comment[at])
            json_array_append_new(compilers, jsontext_of(comment + at));
    json_object_set_new(build, "compilers", compilers);
}

static void add_libraries(json_t *build, int fd, const Elf64_Dyn *entries, size_t size,
                          const Elf64_Shdr *strings)
{
    char *names = read_part(fd, strings->sh_offset, strings->sh_size);
    json_t *libraries = json_array();
    for (const Elf64_Dyn *entry = entries; names && entry < entries + size / sizeof *entry;
         entry++) {
        if (entry->d_un.d_val >= strings->sh_size)
            continue;
        if (entry->d_tag == DT_NEEDED)
            json_array_append_new(libraries, jsontext_of(names + entry->d_un.d_val));
        if (entry->d_tag == DT_RUNPATH || entry->d_tag == DT_RPATH)
            json_object_set_new(build, "library_path", jsontext_of(names + entry->d_un.d_val));
    }
    json_object_set_new(build, "libraries", libraries);
    free(names);
}

static void add_build_id(json_t *build, const unsigned char *note, size_t size)
{
    const size_t start = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU;
    char digits[129] = "";
    for (size_t i = 0; start + i < size && 2 * i + 2 < sizeof digits; i++)
        snprintf(digits + 2 * i, 3, "%02x", note[start + i]);
    json_object_set_new(build, "build_id", json_string(digits));
}

static void add_sections(json_t *build, int fd, const Elf64_Ehdr *head, const Elf64_Shdr *sections)
{
    const Elf64_Shdr *table = &sections[head->e_shstrndx];
    char *names = read_part(fd, table->sh_offset, table->sh_size);
    for (const Elf64_Shdr *at = sections; names && at < sections + head->e_shnum; at++) {
        const char *name = names + MIN(at->sh_name, table->sh_size);
        bool is_dynamic = at->sh_type == SHT_DYNAMIC && at->sh_link < head->e_shnum;
        bool is_comment = strcmp(name, ".comment") == 0;
        if (!is_dynamic && !is_comment && strcmp(name, ".note.gnu.build-id") != 0)
            continue;
        void *contents = read_part(fd, at->sh_offset, at->sh_size);
        if (contents && is_dynamic)
            add_libraries(build, fd, contents, at->sh_size, &sections[at->sh_link]);
        else if (contents && is_comment)
            add_compilers(build, contents, at->sh_size);
        else if (contents)
            add_build_id(build, contents, at->sh_size);
        free(contents);
    }
    free(names);
}

json_t *build_describe(const char *path)
{
    json_t *build = json_object();
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return build;
    union {
        char text[256];
        Elf64_Ehdr elf;
    } head = {0};
    if (pread(fd, &head, sizeof head - 1, 0) > 2 && memcmp(head.text, "#!", 2) == 0) {
        head.text[strcspn(head.text, "\n")] = '\0';
        json_object_set_new(build, "interpreter", jsontext_of(words_trim(head.text + 2)));
    } else if (memcmp(head.text, ELFMAG, SELFMAG) == 0 && head.text[EI_CLASS] == ELFCLASS64 &&
               head.text[EI_DATA] == ELFDATA2LSB && head.elf.e_shstrndx < head.elf.e_shnum) {
        Elf64_Shdr *sections = read_part(fd, head.elf.e_shoff, head.elf.e_shnum * sizeof *sections);
        if (sections)
            add_sections(build, fd, &head.elf, sections);
        free(sections);
    }
    close(fd);
    return build;
}
