/* The variants' shared loops at the width of AVX-512, in code that any processor runs. */
#define VARIANT wide_variant
#define VARIANT_NAME "wide"
#define VECTOR_BYTES 64

#include "base/kernel/portable.c" /* NOLINT(bugprone-suspicious-include) */
