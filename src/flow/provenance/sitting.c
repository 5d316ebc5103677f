#include "flow/provenance/sitting.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <weir/launch.h>

#include "flow/provenance/places.h"
#include "flow/provenance/secrets.h"

#define GIT_PATIENCE 3.0 /* seconds */

static bool is_in_repository(const char *folder)
{
    char path[PATH_MAX + 8];
    for (size_t length = strlen(folder); length > 0; length--) {
        if (folder[length] != '/' && folder[length] != '\0')
            continue;
        snprintf(path, sizeof path, "%.*s/.git", (int)length, folder);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static json_t *value_after(const char *status, const char *label)
{
    const char *at = strstr(status, label);
    at = at ? at + strlen(label) : NULL;
    return at && *at != '(' ? json_stringn(at, strcspn(at, "\n")) : NULL;
}

/* Headers start with #, and each other line is a tracked file that differs from the commit. */
static json_t *source_of(const char *folder)
{
    static const char *const command[] = {
        "git",      "--no-optional-locks", "status", "--porcelain=v2",
        "--branch", "--no-ahead-behind",   "-uno",   NULL};
    weir_process_t *git;
    if (!is_in_repository(folder) ||
        weir_launch(&git,
                    WEIR_LAUNCH(.command = command, .folder = folder, .output = WEIR_OUTLET_KEEP,
                                .errors = WEIR_OUTLET_DISCARD, .keep = 64 * KIB)) != WEIR_OK)
        return NULL;
    weir_exit_t exit;
    json_t *source = NULL;
    weir_status_t waited = weir_process_wait(git, GIT_PATIENCE, &exit);
    if (waited == WEIR_TIMEOUT)
        log_warning("`git status` has taken over %g s, so no commit is recorded", GIT_PATIENCE);
    if (waited == WEIR_OK && !exit.code && !exit.signal) {
        const char *status = weir_process_output(git).data;
        source =
            json_pack("{so? so? sb}", "commit", value_after(status, "# branch.oid "), "branch",
                      value_after(status, "# branch.head "), "changed",
                      strstr(status, "\n1 ") || strstr(status, "\n2 ") || strstr(status, "\nu "));
    }
    weir_process_free(git);
    return source;
}

/* Environment Modules and Lmod both keep this list. */
static json_t *loaded_modules(void)
{
    json_t *modules = json_array();
    const char *list = getenv("LOADEDMODULES");
    for (size_t length; list && *(list += strspn(list, ":")); list += length) {
        length = strcspn(list, ":");
        json_array_append_new(modules, json_stringn(list, length));
    }
    return modules;
}

static json_t *describe_system(const struct utsname *host, const char *folder)
{
    return json_pack("{ss ss ss si sI so so? so}", "weir", weir_version(), "kernel", host->release,
                     "machine", host->machine, "cores", (int)sysconf(_SC_NPROCESSORS_ONLN),
                     "memory", (json_int_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                     "modules", loaded_modules(), "source", source_of(folder), "environment",
                     secrets_pairs((const char *const *)environ, true));
}

static weir_status_t record_version(clerk_t *clerk, const weir_workflow_t *workflow,
                                    int64_t *version)
{
    weir_buffer_t plan = {0};
    char *text = secrets_scrub(workflow->text);
    weir_status_t status =
        text ? weir_workflow_plan(workflow, WEIR_PLAN_JSON, &plan) : fail_memory();
    weir_buffer_u8(&plan, 0);
    if (status == WEIR_OK && text && (status = weir_buffer_status(&plan)) == WEIR_OK) {
        *version = text_id(text);
        clerk_put(clerk, "INSERT OR REPLACE INTO versions VALUES (?, ?, ?)",
                  CELLS(WHOLE(*version), TEXT(text), TEXT((const char *)plan.data)));
    }
    weir_buffer_free(&plan);
    free(text);
    return status;
}

weir_status_t sitting_record(roster_t *roster, int64_t session, const weir_workflow_t *workflow)
{
    clerk_t *clerk = roster->clerk;
    double started = clock_wall();
    int64_t version = 0;
    TRY(record_version(clerk, workflow, &version));
    struct utsname host;
    uname(&host);
    roster_host(roster, host.nodename);
    weir_buffer_t system = {0};
    clerk_put(clerk, "INSERT INTO sessions VALUES (?, ?, ?, ?, NULL, NULL, ?, ?)",
              CELLS(WHOLE(session), WHOLE(version), TEXT(basename(workflow->path)), REAL(started),
                    TEXT(host.nodename),
                    TEXT(jsontext_print(&system, describe_system(&host, workflow->folder)))));
    weir_buffer_free(&system);
    clerk_put(clerk, "DELETE FROM modules", NO_CELLS);
    for (size_t i = 0; i < workflow->module_count; i++)
        clerk_put(clerk, "INSERT OR IGNORE INTO modules (name, position) VALUES (?, ?)",
                  CELLS(TEXT(workflow->modules[i]->name), WHOLE(i)));
    return WEIR_OK;
}
