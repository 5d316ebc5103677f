#include "write/session.h"

#include "config/xml.h"
#include "outcome.h"
#include "read/source.h"
#include "team.h"
#include "write/output.h"
#include "write/step.h"

#include "adios.h"

session_t session;

typedef struct hearer {
    bool prints;
    char *first_error;
} hearer_t;

static void hear(const char *message, bool is_error, void *context)
{
    hearer_t *hearer = context;
    if (is_error && !hearer->first_error)
        hearer->first_error = text_copy(message);
    if (hearer->prints)
        warn("%s", message);
}

/* Rank 0 alone reads the file, and tells what is wrong with it. */
static int load(const char *path, const team_t *team)
{
    weir_buffer_t bytes = {0};
    hearer_t hearer = {.prints = team->rank == 0};
    xml_t xml = {.path = path, .tell = hear, .context = &hearer};
    int code = team_share(team, team->rank ? 0 : document_read(path, &bytes), &bytes);
    if (code)
        hear(weir_last_error(), true, &hearer);
    else
        code = xml_load(&xml, (weir_bytes_t){bytes.data, bytes.size});
    for (size_t i = 0; !code && i < xml.groups.count; i++)
        list_add(&session.groups, xml.groups.items[i]);
    if (code)
        code = fail(code, "%s", hearer.first_error);
    else
        list_free(&xml.groups, NULL);
    xml_free(&xml);
    weir_buffer_free(&bytes);
    free(hearer.first_error);
    return code;
}

int weir_adios1_init(const char *xml, ranks_t ranks, bool forms_1_2)
{
    const team_t *team;
    session.started = true;
    session.forms_1_2 = forms_1_2;
    if (!xml)
        return report(0);
    int code = team_of(ranks, &team);
    return code ? report(code) : report_quietly(load(xml, team));
}

int adios_init_1_2(const char *xml)
{
    return weir_adios1_init(xml, (ranks_t){0}, true);
}

int adios_is_initialized(void)
{
    return session.started;
}

int adios_finalize(int rank)
{
    (void)rank;
    int code = steps_abandon();
    int closed = outputs_close();
    list_free(&session.groups, group_free);
    session.started = false;
    return report(
        code && !closed
            ? fail(code, "adios_finalize() came before an adios_close(); that step is discarded")
            : closed);
}

void weir_adios1_shut_down(void)
{
    if (session.started)
        adios_finalize(0);
    sources_close();
    teams_free();
}

int session_group(int64_t handle, group_t **group)
{
    for (size_t i = 0; i < session.groups.count; i++) {
        *group = session.groups.items[i];
        if ((int64_t)(intptr_t)*group == handle)
            return 0;
    }
    return fail(err_invalid_group, "the group is not one that adios_declare_group() gave");
}

int session_declare(int64_t *handle, const char *name, const char *time_index,
                    enum ADIOS_STATISTICS_FLAG statistics, bool is_fortran)
{
    group_t *group = NULL;
    int code = group_declare(&session.groups, name, time_index, statistics, is_fortran, &group);
    session.started = true;
    *handle = (int64_t)(intptr_t)group;
    return report(code);
}
