#include <errno.h>
#include <string.h>

#include "cli/modmaker/modmaker.h"

void texts_add(texts_t *texts, char *text)
{
    texts->items = must(realloc(texts->items, (texts->count + 1) * sizeof *texts->items));
    texts->items[texts->count++] = must(text);
}

bool texts_have(const texts_t *texts, const char *text)
{
    for (size_t i = 0; i < texts->count; i++)
        if (strcmp(texts->items[i], text) == 0)
            return true;
    return false;
}

void texts_free(texts_t *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
    free(texts->items);
}

weir_status_t load_file(const char *path, weir_buffer_t *text)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return weir_fail(WEIR_IO, "cannot open %s: %s", path, strerror(errno));
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
        size_t mark = text->size == 0 && size >= 3 && memcmp(block, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        weir_buffer_raw(text, block + mark, size - mark);
    }
    bool failed = ferror(file);
    fclose(file);
    weir_buffer_u8(text, 0);
    TRY(failed ? weir_fail(WEIR_IO, "cannot read %s", path) : weir_buffer_status(text));
    text->size--;
    return memchr(text->data, 0, text->size)
               ? weir_fail(WEIR_INVALID, "%s has zero bytes; save it as UTF-8", path)
               : WEIR_OK;
}

weir_status_t save_file(const job_t *job, const char *name, const weir_buffer_t *text)
{
    TRY(weir_buffer_status(text));
    char *path = text_of("%s/%s", job->folder, name);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(text->data, 1, text->size, file) == text->size;
    weir_status_t status = file && fclose(file) == 0 && written
                               ? WEIR_OK
                               : weir_fail(WEIR_IO, "cannot write %s: %s", path, strerror(errno));
    free(path);
    return status;
}
