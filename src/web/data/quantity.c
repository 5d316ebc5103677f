#include "web/data/quantity.h"

#define CHECK_PAUSE 0.02 /* seconds */
/* ---- Opening ---- */

static weir_status_t use_source(quantity_t *quantity, const char *name, source_t **source)
{
    size_t index = 0;
    while (index < quantity->source_count && strcmp(quantity->sources[index]->name, name) != 0)
        index++;
    if (index == MOST_SOURCES)
        return fail(WEIR_FULL, "an expression may use %d data sets", MOST_SOURCES);
    if (index == quantity->source_count) {
        TRY(quantity->opener.open(quantity->opener.context, name, &quantity->sources[index]));
        quantity->source_count++;
        steps_t steps, *common = &quantity->steps;
        TRY(source_steps(quantity->sources[index], &steps));
        quantity->is_timeless[index] =
            index > 0 && steps.end == 1 &&
            strcmp(source_state(quantity->sources[index], steps), "live") != 0;
        if (index == 0)
            *common = steps;
        else if (!quantity->is_timeless[index])
            *common = (steps_t){MAX(common->first, steps.first), MIN(common->end, steps.end)};
    }
    *source = quantity->sources[index];
    return WEIR_OK;
}

static weir_status_t parse(quantity_t *quantity, const char *text)
{
    weir_expression_free(quantity->expression);
    TRY(weir_expression_parse(&quantity->expression, text));
    size_t count = weir_expression_term_count(quantity->expression);
    if (count > MOST_TERMS)
        return fail(WEIR_FULL, "an expression may use %d variables", MOST_TERMS);
    for (quantity->operand_count = 0; quantity->operand_count < count; quantity->operand_count++) {
        operand_t *operand = &quantity->operands[quantity->operand_count];
        operand->term = *weir_expression_term(quantity->expression, quantity->operand_count);
        operand->source = quantity->sources[0];
        if (operand->term.source)
            TRY(status_context(use_source(quantity, operand->term.source, &operand->source),
                               "column %zu", operand->term.column));
    }
    return WEIR_OK;
}

static weir_status_t enter_sources(const quantity_t *quantity, uint64_t step)
{
    for (size_t i = 0; i < quantity->source_count; i++)
        TRY(source_seek(quantity->sources[i], quantity->is_timeless[i] ? 0 : step));
    return WEIR_OK;
}

/* Whether a name such as u/v is no variable, but starts with one. */
static bool is_division(const quantity_t *quantity, const operand_t *operand)
{
    const char *name = operand->term.name;
    weir_reader_t *reader = operand->source->reader;
    const weir_variable_t *found;
    if (!strchr(name, '/') || enter_sources(quantity, quantity->steps.end - 1) != WEIR_OK ||
        weir_find_variable(reader, name, &found) == WEIR_OK)
        return false;
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));)
        if (weir_find_variable(reader, path_of("%.*s", (int)(slash - name), name).s, &found) ==
            WEIR_OK)
            return true;
    return false;
}

/* Where the last slash of a term's name is in the text, or NULL if the name is in quotes. */
static const char *find_slash(const char *text, const weir_term_t *term)
{
    const char *at = text;
    for (size_t column = 1; column < term->column; column += (*at & 0xC0) != 0x80)
        at++;
    at = strstr(at, term->name);
    if (!at || (at > text && strchr("\"'`", at[-1])))
        return NULL;
    return at + (strrchr(term->name, '/') - term->name);
}

/* Only the data can tell u/v from grid/T. The former is given the sign that can only divide, which
 * keeps the columns of errors as they were typed. */
static weir_status_t parse_with_divisions(quantity_t *quantity, const char *typed)
{
    weir_buffer_t text = {0};
    buffer_print(&text, "%s", typed);
    weir_status_t status = text.failed ? fail_memory() : parse(quantity, typed);
    for (size_t i = 0; status == WEIR_OK && i < quantity->operand_count;) {
        const operand_t *operand = &quantity->operands[i++];
        const char *old = (char *)text.data;
        const char *slash = is_division(quantity, operand) ? find_slash(old, &operand->term) : NULL;
        if (!slash)
            continue;
        weir_buffer_t divided = {0};
        buffer_print(&divided, "%.*s÷%s", (int)(slash - old), old, slash + 1);
        weir_buffer_free(&text);
        text = divided;
        status = text.failed ? fail_memory() : parse(quantity, (char *)text.data);
        i = 0;
    }
    weir_buffer_free(&text);
    return status;
}

weir_status_t quantity_open(quantity_t *quantity, const opener_t *opener, const subject_t *subject)
{
    *quantity = (quantity_t){.opener = *opener, .block = subject->block};
    if (!subject->var == !subject->expr)
        return fail(WEIR_INVALID, "give either var or expr");
    if (!(quantity->name = strdup(subject->var ? subject->var : subject->expr)))
        return fail_memory();
    TRY(use_source(quantity, subject->data, &quantity->operands[0].source));
    if (subject->expr)
        return parse_with_divisions(quantity, subject->expr);
    quantity->operands[quantity->operand_count++].term.name = quantity->name;
    return WEIR_OK;
}

weir_status_t quantity_verify(const quantity_t *quantity)
{
    for (size_t i = 0; quantity->opener.verify && i < quantity->source_count; i++)
        TRY(quantity->opener.verify(quantity->sources[i]));
    return WEIR_OK;
}

weir_status_t quantity_close(quantity_t *quantity, weir_status_t outcome)
{
    weir_status_t verdict = quantity_verify(quantity);
    outcome = verdict == WEIR_OK ? outcome : verdict;
    bool is_sound = outcome == WEIR_OK || outcome == WEIR_INVALID || outcome == WEIR_CANCELLED;
    for (size_t i = 0; i < quantity->source_count; i++)
        quantity->opener.close(quantity->sources[i], is_sound);
    for (size_t i = 0; i < MOST_TERMS; i++)
        weir_buffer_free(&quantity->operands[i].room);
    weir_buffer_free(&quantity->slab);
    weir_expression_free(quantity->expression);
    free(quantity->name);
    *quantity = (quantity_t){0};
    return outcome;
}

uint64_t quantity_version(const quantity_t *quantity)
{
    uint64_t version = 0;
    for (size_t i = 0; i < quantity->source_count; i++)
        version = version * 1000003 + 2 * quantity->sources[i]->version + quantity->is_timeless[i];
    return version;
}

/* ---- Steps ---- */

static weir_status_t check_wanted(quantity_t *quantity)
{
    double now = clock_now();
    if (!quantity->opener.check || now < quantity->next_check)
        return WEIR_OK;
    quantity->next_check = now + CHECK_PAUSE;
    TRY(quantity_verify(quantity));
    return quantity->opener.check(quantity->opener.context);
}

static weir_status_t take_shape(quantity_t *quantity, const operand_t *operand)
{
    const weir_variable_t *variable = operand->variable;
    bool is_local = variable->kind == WEIR_LOCAL;
    if (is_local && quantity->block >= variable->block_count)
        return fail(WEIR_NOT_FOUND, "'%s' has %zu blocks, from 0", variable->name,
                    variable->block_count);
    const uint64_t *shape = is_local ? variable->blocks[quantity->block]->count : variable->shape;
    if (!quantity->model) {
        quantity->model = operand;
        quantity->ndim = variable->ndim;
        quantity->shape = shape;
    }
    if (variable->ndim != quantity->ndim ||
        memcmp(shape, quantity->shape, (size_t)variable->ndim * sizeof *shape) != 0)
        return fail(WEIR_INVALID, "'%s' has the shape %s, but '%s' has %s", variable->name,
                    extents_text(variable->ndim, shape).s, quantity->model->term.name,
                    extents_text(quantity->ndim, quantity->shape).s);
    return WEIR_OK;
}

static weir_status_t bind(quantity_t *quantity, operand_t *operand)
{
    TRY(operand_bind(operand, quantity->step));
    return operand->is_array ? take_shape(quantity, operand) : WEIR_OK;
}

weir_status_t quantity_enter(quantity_t *quantity, uint64_t step)
{
    source_t *first = quantity->sources[0];
    TRY(check_wanted(quantity));
    if (quantity->steps.first >= quantity->steps.end)
        return quantity->source_count > 1
                   ? fail(WEIR_NOT_FOUND, "the data sets have no step in common")
                   : fail(WEIR_NOT_FOUND, "%s has no steps yet", first->name);
    if (step == NEWEST_STEP || first->is_stream)
        step = quantity->steps.end - 1;
    TRY(enter_sources(quantity, step));
    const weir_step_t *current = weir_current_step(first->reader);
    quantity->step = current->index;
    quantity->time = current->has_time ? current->time : NAN;
    quantity->model = NULL;
    quantity->ndim = 0;
    for (size_t i = 0; i < quantity->operand_count; i++) {
        weir_status_t status = bind(quantity, &quantity->operands[i]);
        if (status != WEIR_OK && quantity->expression)
            status_context(status, "column %zu", quantity->operands[i].term.column);
        TRY(status);
    }
    return WEIR_OK;
}

weir_status_t quantity_enter_last(quantity_t *quantity, uint64_t step, uint64_t reach)
{
    steps_t steps = quantity->steps;
    failure_t failure = {0};
    weir_status_t status = failure_keep(&failure, quantity_enter(quantity, step));
    step = step == NEWEST_STEP ? steps.end - 1 : step;
    while (status == WEIR_NOT_FOUND && step > steps.first && step < steps.end && reach-- > 0)
        status = quantity_enter(quantity, --step);
    return status == WEIR_NOT_FOUND ? failure_raise(&failure) : status;
}

/* ---- Values ---- */

const weir_variable_t *quantity_variable(const quantity_t *quantity)
{
    return quantity->expression ? NULL : quantity->operands[0].variable;
}

weir_status_t quantity_read(quantity_t *quantity, const region_t *slab, const double **values)
{
    weir_operand_t inputs[MOST_TERMS] = {{0}};
    TRY(check_wanted(quantity));
    for (size_t i = 0; i < quantity->operand_count; i++) {
        operand_t *operand = &quantity->operands[i];
        if (operand->is_array)
            TRY(operand_read(operand, quantity->block, slab));
        inputs[i] = (weir_operand_t){
            operand->is_array ? (double *)operand->room.data : &operand->value, !operand->is_array};
    }
    if (!quantity->expression) {
        const operand_t *only = quantity->operands;
        *values = only->is_array ? (double *)only->room.data : &only->value;
        return WEIR_OK;
    }
    size_t count = region_volume(slab);
    TRY(make_room(&quantity->slab, count * sizeof(double)));
    weir_expression_evaluate(quantity->expression, inputs, count, (double *)quantity->slab.data);
    *values = (double *)quantity->slab.data;
    return WEIR_OK;
}

weir_type_t quantity_stored_type(const quantity_t *quantity)
{
    const operand_t *operand = quantity->operands;
    return quantity->expression || operand->scale != 1 || operand->offset != 0
               ? WEIR_F64
               : operand->variable->type;
}

weir_status_t quantity_read_stored(quantity_t *quantity, const region_t *slab, const void **data)
{
    operand_t *operand = quantity->operands;
    weir_type_t type = quantity_stored_type(quantity);
    if (type == WEIR_F64)
        return quantity_read(quantity, slab, (const double **)data);
    TRY(check_wanted(quantity));
    TRY(operand_read_stored(operand, quantity->block, slab));
    *data = operand->room.data;
    return WEIR_OK;
}

weir_status_t quantity_scan(quantity_t *quantity, const region_t *region, slab_fn *visit,
                            void *context)
{
    for (uint64_t done = 0, volume = region_volume(region); done < volume;) {
        region_t slab = region_slab(region, done);
        const double *values;
        TRY(quantity_read(quantity, &slab, &values));
        visit(context, done, values, region_volume(&slab));
        done += region_volume(&slab);
    }
    return WEIR_OK;
}

typedef struct total {
    double min, max, sum;
    uint64_t count;
} total_t;

static void add_to_total(void *context, uint64_t done, const double *values, size_t count)
{
    total_t *total = context;
    double sum = 0;
    (void)done;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        total->min = MIN(total->min, values[i]);
        total->max = MAX(total->max, values[i]);
        sum += values[i];
        total->count++;
    }
    total->sum += sum;
}

weir_status_t quantity_spread(quantity_t *quantity, const region_t *region, spread_t *spread)
{
    if (!region && !quantity->expression && quantity->model)
        return operand_spread(quantity->model, spread);
    region_t whole;
    if (!region)
        TRY(region_parse(&whole, quantity->ndim, quantity->shape, NULL, WEIR_MAX_DIMS));
    total_t total = {INFINITY, -INFINITY, 0, 0};
    TRY(quantity_scan(quantity, region ? region : &whole, add_to_total, &total));
    *spread = total.count ? (spread_t){total.min, total.max, total.sum / (double)total.count}
                          : (spread_t){NAN, NAN, NAN};
    return WEIR_OK;
}
