#include "config/document.h"

#include <errno.h>
#include <mxml.h>
#include <stdio.h>

enum { LARGEST_FILE = 256 << 20, MOST_DEPTH = 32 };

int document_read(const char *path, weir_buffer_t *bytes)
{
    FILE *file = path ? fopen(path, "rbe") : NULL;
    if (!file)
        return fail(err_missing_config_file, "%s: %s", path ? path : "the XML file",
                    strerror(path ? errno : ENOENT));
    char part[8192];
    for (size_t size; bytes->size <= LARGEST_FILE && (size = fread(part, 1, sizeof part, file));)
        weir_buffer_raw(bytes, part, size);
    int error = ferror(file) ? errno : bytes->failed ? ENOMEM : 0;
    fclose(file);
    if (bytes->size > LARGEST_FILE)
        return fail(err_missing_config_file, "%s is over the limit of %d MiB", path,
                    LARGEST_FILE >> 20);
    return error ? fail(err_missing_config_file, "%s: %s", path, strerror(error)) : 0;
}

typedef struct parser {
    const char *text;
    FILE *stream;
    size_t counted; /* the bytes whose lines are in `line` */
    int line, depth;
    bool too_deep;
    element_t *current;
} parser_t;

/* Mini-XML's callback for errors has no argument for this. */
static _Thread_local char complaint[256];

static void note_complaint(const char *text)
{
    const char *line = strstr(text, " on line ");
    if (!*complaint)
        snprintf(complaint, sizeof complaint, "%.*s",
                 (int)(line ? (size_t)(line - text) : strlen(text)), text);
}

/* Mini-XML tells no positions, so they are taken from its stream. */
static size_t position(const parser_t *parser)
{
    return (size_t)MAX(ftell(parser->stream), 0);
}

static int line_at(parser_t *parser, size_t end)
{
    for (; parser->counted < end; parser->counted++)
        parser->line += parser->text[parser->counted] == '\n';
    return parser->line;
}

static void open_element(parser_t *parser, mxml_node_t *node)
{
    const char *tag = memrchr(parser->text, '<', position(parser));
    element_t *element = list_add(&parser->current->children, zeroed(1, sizeof *element));
    element->name = text_copy(mxmlGetElement(node));
    element->line = line_at(parser, tag ? (size_t)(tag - parser->text) : 0);
    element->parent = parser->current;
    for (int i = 0; i < mxmlElementGetAttrCount(node); i++) {
        const char *key, *value = mxmlElementGetAttrByIndex(node, i, &key);
        list_add(&element->keys, text_trim(key, strlen(key)));
        list_add(&element->values, text_copy(value));
    }
    parser->current = element;
}

static void take_event(mxml_node_t *node, mxml_sax_event_t event, void *context)
{
    parser_t *parser = context;
    if (parser->too_deep)
        return;
    if (event == MXML_SAX_ELEMENT_OPEN) {
        open_element(parser, node);
        parser->too_deep = ++parser->depth > MOST_DEPTH;
    } else if (event == MXML_SAX_ELEMENT_CLOSE && parser->depth) {
        parser->current = parser->current->parent;
        parser->depth--;
    } else if (event == MXML_SAX_DATA && !is_blank(mxmlGetOpaque(node))) {
        text_append(&parser->current->text, "%s", mxmlGetOpaque(node));
    }
}

static int parse(parser_t *parser, size_t size, int *line)
{
    /* Under a parent, a comment may come before the declaration. */
    mxml_node_t *parent = must(mxmlNewElement(MXML_NO_PARENT, "file"));
    *complaint = '\0';
    mxmlSetErrorCallback(note_complaint);
    mxmlSAXLoadFile(parent, parser->stream, MXML_OPAQUE_CALLBACK, take_event, parser);
    mxmlSetErrorCallback(NULL);
    mxmlDelete(parent);

    size_t end = position(parser);
    *line = parser->current->line;
    if (parser->too_deep)
        return fail(err_invalid_xml_doc, "elements are nested over %d deep", MOST_DEPTH);
    if (parser->depth && feof(parser->stream))
        return fail(err_invalid_xml_doc, "<%s> is not closed when the file ends",
                    parser->current->name);
    *line = line_at(parser, end ? end - 1 : 0);
    /* Mini-XML takes a byte that it cannot decode for the end. */
    if (*complaint && (end == size || !strstr(complaint, "EOF")))
        return fail(err_invalid_xml_doc, "%s%s", complaint,
                    strcasestr(complaint, "entity") ? "; write &amp; for an &" : "");
    if (end < size)
        return fail(err_invalid_xml_doc, "this line is not UTF-8; save the file in that encoding");
    return 0;
}

/* Mini-XML reads on past a comment that ends with a row of dashes, and so loses all up to the end
 * of the next. */
static void close_comments(char *text, const char *end)
{
    for (char *at = text; (at = memmem(at, (size_t)(end - at), "<!--", 4));) {
        const char *inside = at + 4;
        if (!(at = memmem(inside, (size_t)(end - inside), "-->", 3)))
            return;
        if (at > inside && at[-1] == '-')
            at[-1] = ' ';
    }
}

/* A lone carriage return ends a line. UTF-16, which has zeros, stays as it is. */
static void tidy(char *text, size_t size)
{
    if (memchr(text, 0, size))
        return;
    for (size_t i = 0; i < size; i++)
        if (text[i] == '\r' && (i + 1 == size || text[i + 1] != '\n'))
            text[i] = '\n';
    close_comments(text, text + size);
}

int document_parse(weir_bytes_t bytes, element_t **top, int *line)
{
    *top = zeroed(1, sizeof **top);
    *line = 1;
    if (!bytes.size)
        return fail(err_invalid_xml_doc, "the file is empty");
    char *text = copy_of(bytes.data, bytes.size);
    tidy(text, bytes.size);
    parser_t parser = {.text = text, .line = 1, .current = *top};
    parser.stream = must(fmemopen(text, bytes.size, "r"));
    int code = parse(&parser, bytes.size, line);
    fclose(parser.stream);
    free(text);
    return code;
}

void element_free(void *item)
{
    element_t *element = item;
    list_free(&element->keys, free);
    list_free(&element->values, free);
    list_free(&element->children, element_free);
    free(element->name);
    free(element->text);
    free(element);
}

bool element_is(const element_t *element, const char *name)
{
    return strcasecmp(element->name, name) == 0;
}

const char *element_value(const element_t *element, const char *key)
{
    for (size_t i = 0; i < element->keys.count; i++)
        if (strcasecmp(element->keys.items[i], key) == 0)
            return element->values.items[i];
    return NULL;
}
