/* How a call's outcome reaches the program. */
#ifndef WEIR_ADIOS1_OUTCOME_H
#define WEIR_ADIOS1_OUTCOME_H

#include "config/support.h"

/* Sets adios_errno and gives `code`. A failure's message is kept, and goes to standard error too,
 * since few ADIOS programs look at what a call returns. */
int report(int code);
/* The same without printing, for what programs poll for. */
int report_quietly(int code);
void warn(const char *format, ...) WEIR_PRINTF(1, 2);

/* 0 for WEIR_OK; otherwise ADIOS's nearest code, or `otherwise`. */
int code_of(weir_status_t status, int otherwise);

#endif
