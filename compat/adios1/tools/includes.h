/* The gwrite_ and gread_ files that a program includes between its open and its close. */
#ifndef WEIR_ADIOS1_TOOLS_INCLUDES_H
#define WEIR_ADIOS1_TOOLS_INCLUDES_H

#include "config/xml.h"

/* Writes a pair for each group into the working folder. In the old form a gread_ file calls
 * adios_read(), as up to ADIOS 1.3; otherwise it schedules reads. */
int includes_write(xml_t *xml, bool old_form);

#endif
