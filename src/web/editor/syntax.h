/* A workflow's text as a tree that knows where each part stands, so that an edit can leave the rest
 * as it was typed. libconfig keeps neither places nor comments, and refuses some of what Weir
 * reads. */
#ifndef WEIR_WEB_EDITOR_SYNTAX_H
#define WEIR_WEB_EDITOR_SYNTAX_H

#include "web/server/json.h"

enum { SYNTAX_DEPTH = 32 };

/* A setting, an element of a list, or the whole file. Its places are in this order in the text. */
typedef struct node {
    const char *lead;  /* the blanks and comments before it */
    const char *start; /* its name, or else its value */
    const char *value_start;
    const char *inside, *tail; /* of a group or list: its items' start and end */
    const char *value_end;
    const char *separator; /* or NULL */
    const char *end;       /* after a comment on the same line, if `is_commented` */
    bool is_commented;

    char *name;
    json_t *value;
    ARRAY_OF(struct node) items;
} node_t;

/* The text must outlast the tree, which is to be freed even if this fails. */
weir_status_t syntax_parse(const char *text, node_t *root);
void syntax_free(node_t *node);

/* The length of the setting's name that the text starts with. */
size_t syntax_name_length(const char *text);

/* Appends `text`, changed as little as possible to have these settings. */
weir_status_t syntax_rewrite(const char *text, const json_t *settings, weir_buffer_t *out);

#endif
