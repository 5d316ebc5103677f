#ifndef WEIR_TESTS_FUZZ_H
#define WEIR_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* What each target defines: tries one input and returns 0, or ends the process. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
