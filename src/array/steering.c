#include "array/steering.h"

#include <stdlib.h>
#include <string.h>

#include <weir/steering.h>

#include "array/writer.h"

enum { MOST_VALUES = 1024 };

static const char *find_value(const weir_buffer_t *steering, const char *name)
{
    for (weir_cursor_t in = weir_cursor(steering->data, steering->size); in.left && !in.failed;) {
        bool matches = words_match(weir_cursor_text(&in), name);
        const char *value = weir_cursor_text(&in);
        if (matches)
            return value;
    }
    return NULL;
}

static weir_status_t add_values(char *rest, weir_buffer_t *steering)
{
    for (size_t count = 0;; count++) {
        char *name, *value;
        TRY(options_next(&rest, &name, &value));
        if (!name)
            return WEIR_OK;
        if (!*words_unescape(name))
            return fail(WEIR_INVALID, "the value '%.100s' has no name", value);
        if (find_value(steering, name))
            return fail(WEIR_INVALID, "'%.100s' is given twice", name);
        if (count == MOST_VALUES)
            return fail(WEIR_INVALID, "a section may have %d values", MOST_VALUES);
        weir_buffer_text(steering, name);
        weir_buffer_text(steering, value);
        TRY(weir_buffer_status(steering));
    }
}

weir_status_t steering_parse(const char *text, weir_buffer_t *steering)
{
    if (!*text)
        return WEIR_OK;
    if (strchr(text, '\n'))
        return fail(WEIR_INVALID, "steer: values are joined by &, on one line");
    char *copy = strdup(text);
    weir_status_t status = copy ? add_values(copy, steering) : fail_memory();
    free(copy);
    return status_context(status, "steer");
}

const char *weir_steering_text(const weir_writer_t *writer, const char *name)
{
    return writer && name ? find_value(&writer->outlets.steering, name) : NULL;
}

weir_status_t weir_steering(const weir_writer_t *writer, const char *name, double *value)
{
    if (!writer || !name || !value)
        return fail(WEIR_INVALID,
                    "weir_steering() needs a writer, a name and a place for the value");
    const char *text = weir_steering_text(writer, name);
    if (!text)
        return fail(WEIR_NOT_FOUND, "%s: '%s' is not steered", writer->name, name);
    double number = words_match(text, "true");
    if (number == 0 && !words_match(text, "false") &&
        !(option_read_real(text + (*text == '-' || *text == '+'), &number) && isfinite(number)))
        return fail(WEIR_INVALID, "%s: '%s' is steered to '%.200s', which is not a number",
                    writer->name, name, text);
    *value = *text == '-' ? -number : number;
    return WEIR_OK;
}
