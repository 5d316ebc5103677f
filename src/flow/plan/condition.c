/* Reads conditions, and checks the modules that they name. */
#include "flow/plan/settings.h"

const condition_t *condition_of(workflow_t *flow, setting_t *setting)
{
    const char *text = text_of(flow, setting);
    if (!text)
        return NULL;
    condition_t *condition = zeroed(flow, 1, sizeof *condition);
    *condition = (condition_t){.text = text, .line = line_of(setting)};
    insist(flow, ARRAY_PUSH(flow->conditions, condition));
    if (weir_expression_parse(&condition->expression, text) == WEIR_OK)
        return condition;
    problem(flow, setting, "%s", weir_last_error());
    flow->conditions.count--;
    return NULL;
}

void check_conditions(workflow_t *flow)
{
    for (size_t i = 0; i < flow->conditions.count; i++) {
        const condition_t *condition = flow->conditions.items[i];
        for (size_t j = 0; j < weir_expression_term_count(condition->expression); j++) {
            const weir_term_t *term = weir_expression_term(condition->expression, j);
            if (term->source)
                find_module(flow, term->source, condition->line, "");
            insist(flow, names_set(&flow->watched, term->name, flow) == WEIR_OK);
        }
    }
}
