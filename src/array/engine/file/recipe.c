#include "array/engine/file/recipe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/location.h"

static weir_status_t read_codec(const char *name, recipe_t *recipe)
{
    static const weir_option_t option = {
        .key = "codec", .kind = WEIR_OPTION_CHOICE, .choices = "none|zlib|zstd|lz4|zfp"};
    int codec;
    TRY(weir_option_parse(&option, name, &codec));
    recipe->codec = (uint8_t)codec;
    return WEIR_OK;
}

static weir_status_t read_tolerance(const char *text, recipe_t *recipe)
{
    double *tolerance = &recipe->effort.tolerance;
    if (!text || !option_read_real(text, tolerance) || !isnormal(*tolerance))
        return fail(WEIR_INVALID, "zfp needs the largest error to allow, above 0, as in zfp:1e-3");
    return WEIR_OK;
}

static weir_status_t read_lossless(const char *name, char *rest, recipe_t *recipe)
{
    static const unsigned highest[] = {[CODEC_ZLIB] = 9, [CODEC_ZSTD] = 22, [CODEC_LZ4] = 12};
    static const weir_option_t option = {.key = "level", .kind = WEIR_OPTION_COUNT};
    uint64_t level = WEIR_UNSET;
    recipe->shuffle = true;
    while (rest) {
        const char *word = words_cut(&rest, ':');
        if (words_match(word, "noshuffle"))
            recipe->shuffle = false;
        else if (level != WEIR_UNSET || weir_option_parse(&option, word, &level) != WEIR_OK ||
                 level < 1 || level > highest[recipe->codec])
            return fail(WEIR_INVALID, "%s takes one level from 1 to %u, and noshuffle; not '%s'",
                        name, highest[recipe->codec], word);
    }
    recipe->effort.level = level == WEIR_UNSET ? 1 : (int)level;
    return WEIR_OK;
}

static weir_status_t read_recipe(char *text, recipe_t *recipe)
{
    char *sign = strrchr(text, '=');
    *recipe = (recipe_t){0};
    if (sign) {
        *sign = '\0';
        recipe->pattern = words_trim(text);
        if (!*recipe->pattern)
            return fail(WEIR_INVALID, "a variable's name or pattern is missing before '='");
        text = sign + 1;
    }
    const char *name = words_cut(&text, ':');
    TRY(read_codec(name, recipe));
    if (recipe->codec == CODEC_ZFP)
        return read_tolerance(text ? words_trim(text) : NULL, recipe);
    if (recipe->codec != CODEC_NONE)
        return read_lossless(name, text, recipe);
    return text ? fail(WEIR_INVALID, "none takes no level") : WEIR_OK;
}

static weir_status_t add_recipe(char *text, recipes_t *recipes)
{
    recipe_t recipe;
    TRY(read_recipe(text, &recipe));
    for (size_t i = 0; i < recipes->list.count; i++) {
        const char *earlier = recipes->list.items[i].pattern;
        if (!earlier && !recipe.pattern)
            return fail(WEIR_INVALID, "two codecs are for every variable; write NAME=CODEC");
        if (earlier && recipe.pattern && strcmp(earlier, recipe.pattern) == 0)
            return fail(WEIR_INVALID, "'%s' is given two codecs", earlier);
    }
    recipes->lossy |= recipe.codec == CODEC_ZFP;
    return ARRAY_PUSH(recipes->list, recipe) ? WEIR_OK : fail_memory();
}

weir_status_t recipes_parse(const char *option, recipes_t *recipes)
{
    *recipes = (recipes_t){.text = strdup(option)};
    if (!recipes->text)
        return fail_memory();
    for (char *text = recipes->text, *next; text; text = next) {
        char *end = text + pattern_length(text);
        next = *end ? end + 1 : NULL;
        *end = '\0';
        TRY(status_context(add_recipe(text, recipes), "codec=%s", option));
    }
    return WEIR_OK;
}

const recipe_t *recipe_for(const recipes_t *recipes, const char *variable, bool may_lose)
{
    static const recipe_t none;
    static const recipe_t exact = {.codec = CODEC_ZSTD, .shuffle = true, .effort.level = 1};
    const recipe_t *chosen = &none;
    for (size_t i = 0; i < recipes->list.count && !chosen->pattern; i++) {
        const recipe_t *recipe = &recipes->list.items[i];
        if (!recipe->pattern || pattern_matches(recipe->pattern, strlen(recipe->pattern), variable))
            chosen = recipe;
    }
    return chosen->codec == CODEC_ZFP && !may_lose ? &exact : chosen;
}

void recipes_free(recipes_t *recipes)
{
    free(recipes->text);
    free(recipes->list.items);
}
