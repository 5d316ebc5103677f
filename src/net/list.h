/* A circular list that is threaded through its items. A node in no list points to itself. */
#ifndef WEIR_NET_LIST_H
#define WEIR_NET_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct list {
    struct list *next, *previous;
} list_t;

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* The first item, or NULL. */
#define LIST_HEAD_ITEM(list, type, member)                                                         \
    (list_empty(list) ? NULL : CONTAINER_OF((list)->next, type, member))

/* Visits each node. The body may remove the node it is given, and no other. */
#define LIST_EACH(node, list)                                                                      \
    for (list_t * (node) = (list)->next, *after_ = (node)->next; (node) != (list);                 \
         (node) = after_, after_ = (node)->next)

static inline void list_init(list_t *list)
{
    list->next = list->previous = list;
}

static inline bool list_empty(const list_t *list)
{
    return list->next == list;
}

static inline void list_remove(list_t *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
    list_init(node);
}

static inline void list_append(list_t *list, list_t *node)
{
    *node = (list_t){.next = list, .previous = list->previous};
    list->previous->next = node;
    list->previous = node;
}

/* Removes and returns the first node, or NULL. */
static inline list_t *list_pop(list_t *list)
{
    list_t *node = list->next;
    if (node == list)
        return NULL;
    list->next = node->next;
    node->next->previous = list;
    list_init(node);
    return node;
}

/* Makes `to` a list of all that `from` had. */
static inline void list_move_all(list_t *from, list_t *to)
{
    list_append(from, to);
    list_remove(from);
}

#endif
