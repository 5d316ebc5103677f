/* The file as a whole, and the elements that stand beside its groups. */
#include "config/xml.h"

#include <stdarg.h>
#include <stdio.h>

#include "config/method.h"

static void tell(xml_t *xml, int line, bool is_error, const char *text)
{
    char *message = text_format("%s:%d: %s%s", xml->path, line, is_error ? "" : "warning: ", text);
    xml->tell(message, is_error, xml->context);
    free(message);
    ++*(is_error ? &xml->errors : &xml->warnings);
}

static void tell_outcome(xml_t *xml, int line, int code)
{
    if (code)
        tell(xml, line, true, weir_last_error());
    xml->code = xml->code ? xml->code : code;
}

void xml_outcome(xml_t *xml, const element_t *element, int code)
{
    tell_outcome(xml, element->line, code);
}

void xml_warn(xml_t *xml, const element_t *element, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tell(xml, element->line, false, text);
}

const char *xml_word(xml_t *xml, const element_t *element, const char *key)
{
    const char *value = element_value(element, key);
    return value ? list_add(&xml->texts, text_trim(value, strlen(value))) : NULL;
}

void xml_expect(xml_t *xml, const element_t *element, const char *keys)
{
    for (size_t i = 0; i < element->keys.count; i++) {
        const char *key = element->keys.items[i];
        char *word = text_format(" %s ", key);
        if (!strcasestr(keys, word))
            xml_warn(xml, element, "<%s> has no attribute '%s', so it is ignored; it has:%.*s",
                     element->name, key, (int)strlen(keys) - 1, keys);
        free(word);
    }
}

int xml_require(xml_t *xml, const element_t *element, const char *key, const char **word)
{
    *word = xml_word(xml, element, key);
    if (*word && (strncmp(*word, "\u201C", 3) == 0 || strncmp(*word, "\u201D", 3) == 0))
        return fail(err_invalid_xml_doc, "%s=%s has curly quotation marks; use plain ones", key,
                    *word);
    return is_blank(*word)
               ? fail(err_invalid_xml_doc, "<%s> needs the attribute '%s'", element->name, key)
               : 0;
}

int xml_find_group(xml_t *xml, const element_t *element, const char *key, group_t **group)
{
    const char *name;
    TRY(xml_require(xml, element, key, &name));
    *group = group_find(&xml->groups, name);
    return *group ? 0 : fail(err_missing_invalid_group, "no group is named '%s'", name);
}

int xml_language(xml_t *xml, const element_t *element, bool *is_fortran)
{
    const char *language = xml_word(xml, element, "host-language");
    if (!language)
        return 0;
    *is_fortran = strcasecmp(language, "Fortran") == 0;
    if (!*is_fortran && strcasecmp(language, "C") != 0 && strcasecmp(language, "C++") != 0 &&
        strcasecmp(language, "cpp") != 0)
        return fail(err_invalid_host_language, "host-language is '%s', not C or Fortran", language);
    return 0;
}

static bool is_method(const element_t *element)
{
    return element_is(element, "method") || element_is(element, "transport");
}

static int read_method(xml_t *xml, const element_t *element)
{
    group_t *group;
    const char *name;
    xml_expect(xml, element, " group method base-path priority iterations ");
    TRY(xml_find_group(xml, element, "group", &group));
    TRY(xml_require(xml, element, "method", &name));
    return method_select(group, name, element->text, xml_word(xml, element, "base-path"));
}

int xml_number(xml_t *xml, const element_t *element, const char *key, double *number)
{
    const char *word;
    TRY(xml_require(xml, element, key, &word));
    return parse_real(word, number)
               ? 0
               : fail(err_invalid_xml_doc, "%s is '%s', which is not a number", key, word);
}

static int read_buffer(xml_t *xml, const element_t *element)
{
    static const char *const sizes[] = {"max-size-MB", "size-MB", "free-memory-percentage"};
    double number;
    xml_expect(xml, element, " max-size-MB size-MB free-memory-percentage allocate-time ");
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (element_value(element, sizes[i]))
            TRY(xml_number(xml, element, sizes[i], &number));
    return 0;
}

static int read_aggregation(xml_t *xml, const element_t *element)
{
    group_t *group, *sync = NULL;
    double bytes = 0;
    xml_expect(xml, element, " group buffer-size sync-with-group ");
    TRY(xml_find_group(xml, element, "group", &group));
    if (!is_blank(element_value(element, "sync-with-group")))
        TRY(xml_find_group(xml, element, "sync-with-group", &sync));
    TRY(xml_number(xml, element, "buffer-size", &bytes));
    group_aggregate(group, (uint64_t)MIN(MAX(bytes, 0), 1e18), sync);
    return 0;
}

static int read_beside_groups(xml_t *xml, const element_t *element)
{
    if (is_method(element))
        return read_method(xml, element);
    if (element_is(element, "buffer"))
        return read_buffer(xml, element);
    if (element_is(element, "time-aggregation"))
        return read_aggregation(xml, element);
    if (element_is(element, "analysis"))
        return xml_read_analysis(xml, element);
    if (!element_is(element, "adios-group"))
        xml_warn(xml, element, "<%s> does not belong in <adios-config>, so it is ignored",
                 element->name);
    return 0;
}

static int read_config(xml_t *xml, const element_t *config)
{
    xml_expect(xml, config, " host-language schema-version ");
    bool is_fortran = true;
    TRY(xml_language(xml, config, &is_fortran));

    element_t **children = (element_t **)config->children.items;
    for (size_t i = 0; i < config->children.count; i++)
        if (element_is(children[i], "adios-group"))
            xml_outcome(xml, children[i], xml_read_group(xml, children[i], is_fortran));
    for (size_t i = 0; i < config->children.count; i++)
        xml_outcome(xml, children[i], read_beside_groups(xml, children[i]));
    return xml->groups.count || xml->code ? 0
                                          : fail(err_no_group_defined, "there is no <adios-group>");
}

int xml_load(xml_t *xml, weir_bytes_t bytes)
{
    int line, code = document_parse(bytes, &xml->top, &line);
    tell_outcome(xml, line, code);
    for (size_t i = 0; !code && i < xml->top->children.count; i++) {
        const element_t *element = xml->top->children.items[i];
        if (element_is(element, "adios-config") && !xml->config)
            xml_outcome(xml, element, read_config(xml, xml->config = element));
        else
            xml_outcome(xml, element,
                        fail(err_invalid_xml_doc,
                             "<%s> stands outside the file's one <adios-config>", element->name));
    }
    if (!xml->code && !xml->config)
        tell_outcome(xml, 1, fail(err_invalid_xml_doc, "there is no <adios-config>"));
    return xml->code;
}

/* Parameters are otherwise judged only when the program opens a file. */
static int try_method(xml_t *xml, const element_t *element)
{
    method_t *method;
    if (method_parse(xml_word(xml, element, "method"), element->text, NULL, &method))
        return 0; /* told already */
    weir_resolution_t *plain, *full = NULL;
    char *place = method_place(method, "name"), *options = NULL, *unknown = NULL;
    int code = 0;
    if (weir_resolve(place, WEIR_FOR_WRITER, NULL, NULL, &plain) != WEIR_OK) {
        xml_warn(xml, element, "%s cannot be used here: %s", method->kind->name, weir_last_error());
    } else {
        method_options(method, plain->locations[0], &options, &unknown);
        if (weir_resolve(place, WEIR_FOR_WRITER, options, NULL, &full) != WEIR_OK)
            code = err_invalid_argument;
        if (unknown)
            xml_warn(xml, element, "%s ignores the unknown parameters: %s", method->kind->name,
                     unknown);
    }
    weir_resolution_free(plain);
    weir_resolution_free(full);
    method_free(method);
    free(place);
    free(options);
    free(unknown);
    return code;
}

int xml_load_file(xml_t *xml, bool tries_methods)
{
    weir_buffer_t bytes = {0};
    if ((xml->code = document_read(xml->path, &bytes))) {
        xml->errors++;
        xml->tell(weir_last_error(), true, xml->context);
    } else {
        xml_load(xml, (weir_bytes_t){bytes.data, bytes.size});
    }
    weir_buffer_free(&bytes);
    for (size_t i = 0; tries_methods && xml->config && i < xml->config->children.count; i++)
        if (is_method(xml->config->children.items[i]))
            xml_outcome(xml, xml->config->children.items[i],
                        try_method(xml, xml->config->children.items[i]));
    return xml->code;
}

void xml_free(xml_t *xml)
{
    list_free(&xml->groups, group_free);
    list_free(&xml->texts, free);
    if (xml->top)
        element_free(xml->top);
}
