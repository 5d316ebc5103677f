/* One small step with a block in each form: tiled or not, and with each codec. */
#ifndef WEIR_TESTS_FORMS_H
#define WEIR_TESTS_FORMS_H

#include "series.h"

/* Skips the test unless the zfp plugin is there. */
void need_zfp(void);

void write_forms(const char *path);

/* Reads every block, and fails the test on a wrong value. Gives the first failure. */
weir_status_t check_forms(const char *path);

#endif
