/* Mode "r" of adios_open(): each rank reads back what the rank of its number wrote. */
#ifndef WEIR_ADIOS1_WRITE_RESTART_H
#define WEIR_ADIOS1_WRITE_RESTART_H

#include "config/group.h"

typedef struct restart restart_t;

int restart_open(const group_t *group, const char *name, int rank, restart_t **restart);
/* As in ADIOS, the buffers are filled only at the close. */
void restart_add(restart_t *restart, const char *name, void *buffer, uint64_t bytes, bool pads);
/* Prints each failure itself. */
int restart_read(restart_t *restart);
void restart_free(restart_t *restart);

#endif
