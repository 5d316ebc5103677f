/* Requests, on their way through delegations to the directory that has the path. */
#include "dir/dir.h"

void outcome_free(outcome_t *outcome)
{
    weir_buffer_free(&outcome->answer.records);
    weir_dir_entry_release(outcome->entry);
    *outcome = (outcome_t){0};
}

static bool describes_entry(weir_keeper_verb_t verb)
{
    return verb != WEIR_KEEPER_LIST && verb != WEIR_KEEPER_RENEW && verb != WEIR_KEEPER_CHANGES;
}

weir_status_t mount_ask(mount_t *mount, const weir_keeper_request_t *request, double timeout,
                        outcome_t *outcome)
{
    *outcome = (outcome_t){.mount = mount};
    TRY(mount->keeper.table->ask(mount->keeper.self, request, timeout, &outcome->answer));
    TRY(weir_buffer_status(&outcome->answer.records));
    const char *location = answer_referral(&outcome->answer);
    if (location)
        TRY(status_context(dir_mount(mount->dir, location, &outcome->referral), "'%s' is delegated",
                           request->path));
    if (describes_entry(request->verb)) {
        TRY(answer_entry(&outcome->answer, request->path, &outcome->entry));
        cache_learn(request->path, outcome);
    }
    return WEIR_OK;
}

weir_status_t dir_ask(weir_dir_t *dir, const weir_keeper_request_t *request, double timeout,
                      outcome_t *outcome)
{
    mount_t *mount = dir->root;
    for (int hops = 0; hops <= WEIR_DIR_HOPS_MAX; hops++) {
        TRY(mount_ask(mount, request, timeout, outcome));
        if (!outcome->referral || outcome->answer.applied)
            return WEIR_OK;
        mount = outcome->referral;
        outcome_free(outcome);
    }
    return fail(WEIR_INVALID, "'%s' is delegated in a circle, or more than %d times", request->path,
                WEIR_DIR_HOPS_MAX);
}

weir_status_t fail_absent(const mount_t *mount, const char *path)
{
    return fail(WEIR_NOT_FOUND, "there is no '%s' in the directory %s", path,
                mount->keeper.location);
}
