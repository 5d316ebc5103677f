/* Filters that show where they ran. $FILTER_FLAW makes the library a faulty one. */
#include <stdlib.h>
#include <string.h>

#include <weir/filter.h>

typedef struct words {
    char text[256];
    size_t size;
} words_t;

static void add(words_t *words, const void *data, size_t size)
{
    size = size < sizeof words->text - words->size ? size : 0;
    memcpy(words->text + words->size, data, size);
    words->size += size;
}

static weir_status_t keep_parameters(weir_filter_instance_t *self, const char *const *parameters,
                                     size_t count)
{
    if (count > 0 && strcmp(parameters[0], "silent") == 0)
        return WEIR_INVALID;
    if (!(self->state = calloc(1, sizeof(words_t))))
        return WEIR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        add(self->state, "|", 1);
        add(self->state, parameters[i], strlen(parameters[i]));
    }
    return WEIR_OK;
}

/* Joins its inputs and its parameters, and fails afterwards if that begins with '!'. */
static weir_status_t stamp(weir_filter_instance_t *self, const weir_filter_input_t *inputs,
                           size_t count)
{
    const words_t *parameters = self->state;
    words_t result = {.size = 0};
    for (size_t i = 0; i < count; i++)
        add(&result, inputs[i].data.data, inputs[i].data.size);
    add(&result, parameters->text, parameters->size);
    weir_status_t status = self->emit(self, inputs[0].tag, result.text, result.size);
    return result.text[0] == '!' ? self->fail(WEIR_INVALID, "no shouting") : status;
}

#define STAMP(name, kind)                                                                          \
    {                                                                                              \
        sizeof(weir_filter_t), name, kind, keep_parameters, stamp, free                            \
    }

const weir_filter_t *const *weir_filter_plugin(void)
{
    static const weir_filter_t each = STAMP("Each", WEIR_FILTER_MAP),
                               hop = STAMP("HOP", WEIR_FILTER_REDUCE),
                               last = STAMP("LAST", WEIR_FILTER_ROOT);
    static const weir_filter_t flawed[] = {
        {.name = "SIZELESS"},
        STAMP("data_mine", WEIR_FILTER_MAP),
        {.size = sizeof(weir_filter_t), .name = "IDLE", .kind = WEIR_FILTER_MAP},
        STAMP("each", WEIR_FILTER_MAP),
    };
    static const weir_filter_t *filters[] = {&each, &hop, &last, NULL, NULL};
    const char *flaw = getenv("FILTER_FLAW");
    filters[3] = flaw ? &flawed[*flaw - '0'] : NULL;
    return filters;
}
