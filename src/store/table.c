#include "store/table.h"

static struct table_chain *empty_chains(size_t size)
{
    struct table_chain *chains = malloc(size * sizeof *chains);
    for (size_t i = 0; chains && i < size; i++)
        TAILQ_INIT(&chains[i]);
    return chains;
}

weir_status_t table_open(table_t *table)
{
    enum { FIRST_SIZE = 16 };
    *table = (table_t){empty_chains(FIRST_SIZE), FIRST_SIZE, 0};
    return table->chains ? WEIR_OK : fail_memory();
}

void table_close(table_t *table)
{
    free(table->chains);
}

void table_grow(table_t *table)
{
    size_t size = 2 * table->size;
    struct table_chain *chains = empty_chains(size);
    if (!chains)
        return;
    for (size_t i = 0; i < table->size; i++)
        TAILQ_EACH (node, &table->chains[i], chain)
            TAILQ_INSERT_TAIL(&chains[node->key & (size - 1)], node, chain);
    free(table->chains);
    table->chains = chains;
    table->size = size;
}
