#include "tools/includes.h"

#include <errno.h>
#include <stdio.h>

typedef struct page {
    xml_t *xml;
    const group_t *group;
    bool fortran;
    list_t items; /* the group's <var> and <gwrite> elements, in order */
    FILE *out;
} page_t;

static void collect(const element_t *group, list_t *items)
{
    for (size_t i = 0; i < group->children.count; i++) {
        element_t *child = group->children.items[i];
        bool is_bounds = element_is(child, "global-bounds");
        for (size_t c = 0; c < (is_bounds ? child->children.count : 1); c++) {
            element_t *item = is_bounds ? child->children.items[c] : child;
            if (element_is(item, "var") || element_is(item, "gwrite"))
                list_add(items, item);
        }
    }
}

/* A statement; `arguments` are those that C and Fortran share. */
static void print_call(const page_t *page, const char *name, char *arguments)
{
    fprintf(page->out, page->fortran ? "call %s (%s, adios_err)\n" : "%s (%s);\n", name, arguments);
    free(arguments);
}

/* What the program calls the variable: by `key`, or else by gwrite, or else by its name. */
static const char *expression(const page_t *page, const element_t *element, const char *key)
{
    const char *keys[] = {key, "gwrite"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!is_blank(element_value(element, keys[i])))
            return xml_word(page->xml, element, keys[i]);
    return xml_word(page->xml, element, "name");
}

static char *name_and_data(const page_t *page, const char *before, const variable_t *variable,
                           const char *between, const char *data)
{
    bool needs_address = !page->fortran && !variable->ndim && variable->type != adios_string;
    char *name = text_escape(variable->key, page->fortran ? "" : "\"\\");
    char *text =
        text_format("%s, \"%s\", %s%s%s", before, name, between, needs_address ? "&" : "", data);
    free(name);
    return text;
}

static const element_t *element_of(const page_t *page, const variable_t *variable)
{
    for (size_t i = 0, v = 0; i < page->items.count; i++)
        if (element_is(page->items.items[i], "var") &&
            page->group->variables.items[v++] == variable)
            return page->items.items[i];
    return NULL;
}

static void print_size(const page_t *page, const variable_t *variable, const char *data)
{
    if (variable->type == adios_string) {
        fprintf(page->out, page->fortran ? "len_trim(%s)" : "strlen(%s)", data);
        return;
    }
    /* The factor makes the product a 64-bit one. */
    fprintf(page->out,
            !variable->ndim ? "%zu"
            : page->fortran ? "%zu_8"
                            : "%zuULL",
            type_size(variable->type));
    for (int d = 0; d < variable->ndim; d++) {
        const extent_t *extent = &variable->count[d];
        const attribute_t *attribute =
            extent->name && !extent->scalar
                ? map_find_path(&page->group->attribute_by_name, extent->name)
                : NULL;
        if (extent->scalar)
            fprintf(page->out, " * (%s)",
                    expression(page, element_of(page, extent->scalar), "gwrite"));
        else
            fprintf(page->out, " * (%.0Lf)",
                    attribute ? number_at(attribute->type, attribute->data, 0) : extent->number);
    }
}

static void print_group_size(const page_t *page, bool counts)
{
    const char *end = page->fortran ? "" : ";";
    fprintf(page->out, "adios_groupsize = 0%s\n", end);
    for (size_t i = 0, v = 0; counts && i < page->items.count; i++) {
        if (!element_is(page->items.items[i], "var"))
            continue;
        fputs("adios_groupsize = adios_groupsize + ", page->out);
        print_size(page, page->group->variables.items[v++],
                   expression(page, page->items.items[i], "gwrite"));
        fprintf(page->out, "%s\n", end);
    }
    print_call(
        page, "adios_group_size",
        text_format("adios_handle, adios_groupsize, %sadios_totalsize", page->fortran ? "" : "&"));
}

typedef enum form { WRITES, READS, OLD_READS } form_t;

static void print_variable(const page_t *page, form_t form, const element_t *element,
                           const variable_t *variable)
{
    const char *data = expression(page, element, form == WRITES ? "gwrite" : "gread");
    const char *read = xml_word(page->xml, element, "read");
    if (form == WRITES) {
        print_call(page, "adios_write", name_and_data(page, "adios_handle", variable, "", data));
    } else if (read && strcasecmp(read, "no") == 0) {
        return;
    } else if (form == OLD_READS) {
        fputs("adios_buf_size = ", page->out);
        if (variable->type == adios_string)
            fprintf(page->out, page->fortran ? "len(%s)" : "sizeof(%s)", data);
        else
            print_size(page, variable, data);
        fputs(page->fortran ? "\n" : ";\n", page->out);
        char *arguments = name_and_data(page, "adios_handle", variable, "", data);
        text_append(&arguments, ", adios_buf_size");
        print_call(page, "adios_read", arguments);
    } else if (variable->ndim) {
        print_call(page, "adios_schedule_read",
                   name_and_data(page, "fp, s", variable, "0, 1, ", data));
    }
}

static void print_page(const page_t *page, form_t form)
{
    if (form == READS)
        fputs(page->fortran ? "call adios_selection_writeblock (s, rank)\n"
                            : "s = adios_selection_writeblock (rank);\n",
              page->out);
    else
        print_group_size(page, form == WRITES);
    for (size_t i = 0, v = 0; i < page->items.count; i++) {
        const element_t *item = page->items.items[i];
        if (element_is(item, "var"))
            print_variable(page, form, item, page->group->variables.items[v++]);
        else if (element_value(item, "src"))
            fprintf(page->out, "%s\n", element_value(item, "src"));
    }
    if (form == READS)
        fputs(page->fortran
                  ? "call adios_perform_reads (fp, adios_err)\ncall adios_selection_delete (s)\n"
                  : "adios_perform_reads (fp, 1);\nadios_selection_delete (s);\n",
              page->out);
}

static int write_page(page_t *page, form_t form)
{
    if (strchr(page->group->name, '/'))
        return fail(err_invalid_group, "the group '%s' cannot name a file, since it has a slash",
                    page->group->name);
    char *path = text_format("%s_%s.%s", form == WRITES ? "gwrite" : "gread", page->group->name,
                             page->fortran ? "fh" : "ch");
    page->out = fopen(path, "we");
    if (page->out)
        print_page(page, form);
    int code = page->out && fclose(page->out) == 0
                   ? 0
                   : fail(err_write_error, "%s: %s", path, strerror(errno));
    free(path);
    return code;
}

int includes_write(xml_t *xml, bool old_form)
{
    int code = 0;
    for (size_t i = 0, g = 0; !code && i < xml->config->children.count; i++) {
        const element_t *element = xml->config->children.items[i];
        if (!element_is(element, "adios-group"))
            continue;
        page_t page = {.xml = xml, .group = xml->groups.items[g++]};
        page.fortran = page.group->is_fortran;
        collect(element, &page.items);
        code = write_page(&page, WRITES);
        code = code ? code : write_page(&page, old_form ? OLD_READS : READS);
        list_free(&page.items, NULL);
    }
    return code;
}
