/* A hash table that is threaded through its items, by a 64-bit key that several may share. Those
 * that do stay in the order of their adding. Adding cannot fail. */
#ifndef WEIR_STORE_TABLE_H
#define WEIR_STORE_TABLE_H

#include "store/common.h"

typedef struct table_node {
    TAILQ_ENTRY(table_node) chain;
    uint64_t key;
} table_node_t;

typedef struct table {
    TAILQ_HEAD(table_chain, table_node) * chains;
    size_t size, count;
} table_t;

#define OWNER_OF(node, type, member) ((type *)(void *)((char *)(node)-offsetof(type, member)))

weir_status_t table_open(table_t *table);
void table_close(table_t *table);
void table_grow(table_t *table);

/* The low bits of keys must be well spread. */
static inline void table_add(table_t *table, table_node_t *node, uint64_t key)
{
    if (++table->count > table->size)
        table_grow(table);
    node->key = key;
    TAILQ_INSERT_TAIL(&table->chains[key & (table->size - 1)], node, chain);
}

/* With the key of `next`, and out of its turn. */
static inline void table_add_before(table_t *table, table_node_t *node, table_node_t *next)
{
    table->count++;
    node->key = next->key;
    TAILQ_INSERT_BEFORE(next, node, chain);
}

static inline void table_remove(table_t *table, table_node_t *node)
{
    table->count--;
    TAILQ_REMOVE(&table->chains[node->key & (table->size - 1)], node, chain);
}

/* The first with that key, or the next after `previous`; or NULL. */
static inline table_node_t *table_find(const table_t *table, uint64_t key, table_node_t *previous)
{
    table_node_t *node = previous ? TAILQ_NEXT(previous, chain)
                                  : TAILQ_FIRST(&table->chains[key & (table->size - 1)]);
    while (node && node->key != key)
        node = TAILQ_NEXT(node, chain);
    return node;
}

static inline table_node_t *table_find_last(const table_t *table, uint64_t key)
{
    table_node_t *node = TAILQ_LAST(&table->chains[key & (table->size - 1)], table_chain);
    while (node && node->key != key)
        node = TAILQ_PREV(node, table_chain, chain);
    return node;
}

#endif
