/* Reads a long series with several threads. Each step of a .weir file may take a read of its own,
 * so one thread would spend its time in the kernel, or waiting for a device. */
#ifndef WEIR_WEB_DATA_TEAM_H
#define WEIR_WEB_DATA_TEAM_H

#include "web/data/series.h"

/* As series_extend(). The quantity's opener is used by other threads meanwhile. */
weir_status_t team_extend(series_t *series, quantity_t *quantity, uint64_t end, double deadline);

#endif
