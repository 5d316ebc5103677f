/* The byte shuffle: the first byte of every element, then the second of each, and so on. Bytes of
 * one rank resemble each other, which is what a compressor needs. */
#ifndef WEIR_FILE_SHUFFLE_H
#define WEIR_FILE_SHUFFLE_H

#include <stddef.h>

void shuffle(void *planes, const void *elements, size_t count, size_t element_size);
void unshuffle(void *elements, const void *planes, size_t count, size_t element_size);

#endif
