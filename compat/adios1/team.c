#include "team.h"

#include "outcome.h"

static list_t teams;

int team_of(ranks_t ranks, const team_t **result)
{
    static const team_t alone = {WEIR_OPTIONS_INIT, 0, 1};
    const weir_collectives_t *collectives = ranks.group.collectives;
    *result = &alone;
    for (size_t i = 0; collectives && i < teams.count; i++) {
        *result = teams.items[i];
        if (ranks.congruent((*result)->options.group.handle, ranks.group.handle))
            return 0;
    }
    if (!collectives)
        return 0;
    team_t team = alone;
    team.options.group.collectives = collectives;
    TRY(code_of(collectives->duplicate(ranks.group.handle, &team.options.group.handle, &team.rank,
                                       &team.size),
                err_invalid_argument));
    *result = list_add(&teams, copy_of(&team, sizeof team));
    return 0;
}

static void team_free(void *item)
{
    const weir_group_t *group = &((team_t *)item)->options.group;
    group->collectives->release(group->handle);
    free(item);
}

void teams_free(void)
{
    list_free(&teams, team_free);
}

bool team_agrees(const team_t *team, bool mine)
{
    const weir_group_t *group = &team->options.group;
    int64_t least = mine;
    return team->size == 1 ? mine
                           : group->collectives->minimum(group->handle, &least) == WEIR_OK && least;
}

int team_share(const team_t *team, int code, weir_buffer_t *bytes)
{
    const weir_group_t *group = &team->options.group;
    if (team->size == 1)
        return code;
    if (team->rank || code)
        weir_buffer_clear(bytes);
    if (!team->rank && code)
        weir_buffer_raw(bytes, weir_last_error(), strlen(weir_last_error()) + 1);
    int64_t head[] = {code, (int64_t)bytes->size};
    TRY(code_of(group->collectives->broadcast(group->handle, head, sizeof head), err_unspecified));
    if (head[1]) {
        void *data = must(team->rank ? weir_buffer_extend(bytes, (size_t)head[1]) : bytes->data);
        TRY(code_of(group->collectives->broadcast(group->handle, data, bytes->size),
                    err_unspecified));
    }
    return head[0] ? fail(head[0], "%s", (const char *)bytes->data) : 0;
}
