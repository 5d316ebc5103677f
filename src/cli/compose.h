/* Text that is put together for a shell, for rsync or as a location. */
#ifndef WEIR_CLI_COMPOSE_H
#define WEIR_CLI_COMPOSE_H

#include <stdarg.h>

#include <weir/base.h>

/* Text for the caller to free. */
char *text_of(const char *format, ...) WEIR_PRINTF(1, 2) __attribute__((returns_nonnull));
char *text_of_list(const char *format, va_list arguments) WEIR_PRINTF(1, 0)
    __attribute__((returns_nonnull));
/* Appends to text that keeps a zero byte beyond its size. */
void text_add(weir_buffer_t *text, const char *format, ...) WEIR_PRINTF(2, 3);
/* Appends `before`, and then a word that sh will take as it is. */
void text_add_word(weir_buffer_t *text, const char *before, const char *word);

/* Appends a path or a value as it must stand in a location. */
void text_add_escaped(weir_buffer_t *text, const char *word);

bool ends_with(const char *text, const char *ending);

#endif
