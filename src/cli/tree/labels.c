#include <stdio.h>
#include <string.h>

#include <weir/launch.h>

#include "cli/tree/tree.h"

labels_t labels_for(const weir_survey_t *survey, weir_tree_set_t chosen)
{
    labels_t labels = {.survey = survey, .by_host = true};
    name_map_t hosts = {0};
    for (size_t i = 0; i < survey->count; i++) {
        const weir_daemon_info_t *daemon = survey->daemons[i];
        labels.several_domains |= weir_tree_domain(daemon->id) > 0;
        if (weir_tree_set_has(chosen, daemon->id))
            labels.by_host &=
                name_map_add(&hosts, daemon->host, NULL) && strcmp(daemon->host, "localhost") != 0;
    }
    name_map_free(&hosts);
    return labels;
}

static const char *domain_name(const weir_survey_t *survey, unsigned domain)
{
    size_t low = 0;
    for (size_t high = survey->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (weir_tree_domain(survey->daemons[middle]->id) < domain)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < survey->count && weir_tree_domain(survey->daemons[low]->id) == domain;
    return found ? survey->daemons[low]->domain : NULL;
}

/* The host of a daemon that is lost is not known. */
static char *name_of(const labels_t *labels, weir_tree_id_t id)
{
    const weir_daemon_info_t *daemon = weir_survey_find(labels->survey, id);
    const char *domain = domain_name(labels->survey, weir_tree_domain(id));
    char name[512];
    if (daemon && labels->by_host)
        snprintf(name, sizeof name, "%s", daemon->host);
    else if (!domain)
        snprintf(name, sizeof name, "domain%u:%u", weir_tree_domain(id), weir_tree_rank(id));
    else if (labels->several_domains || labels->by_host)
        snprintf(name, sizeof name, "%s:%u", domain, weir_tree_rank(id));
    else
        snprintf(name, sizeof name, "%u", weir_tree_rank(id));
    return must(strdup(name));
}

const char *label(labels_t *labels, weir_tree_set_t daemons)
{
    char **names = (char **)must(calloc(weir_tree_set_size(daemons) + 1, sizeof *names));
    size_t count = 0;
    for (size_t i = 0; i < daemons.range_count; i++)
        for (uint64_t j = 0; j < daemons.ranges[i].count; j++)
            names[count++] = name_of(labels, daemons.ranges[i].first + j);
    weir_buffer_clear(&labels->text);
    weir_status_t status = weir_hosts_fold((const char *const *)names, count, &labels->text);
    while (count > 0)
        free(names[--count]);
    free((void *)names);
    return must(status == WEIR_OK ? labels->text.data : NULL);
}
