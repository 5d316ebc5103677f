/* What the actions of `weir tree` share. Each gives the exit status. */
#ifndef WEIR_CLI_TREE_H
#define WEIR_CLI_TREE_H

#include <weir/session.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/support.h"

typedef struct tree_job {
    const arguments_t *arguments;
    words_t operands; /* after the action */
    uint64_t leaves, fanout;
    double timeout;
    weir_session_t *session; /* is closed afterwards */
} tree_job_t;

/* The session that `name`, or if that is NULL --session or $WEIR_TREE_SESSION, names. */
weir_status_t tree_open(tree_job_t *job, const char *name);
/* From the file if there is one, and otherwise from --local. */
weir_status_t tree_start(tree_job_t *job, const char *file, const char *name, double timeout);

int tree_status(tree_job_t *job);
int tree_exec(tree_job_t *job);
int tree_daemon(tree_job_t *job);

/* Names daemons for people: by their hosts, or by rank where those would not tell them apart. */
typedef struct labels {
    const weir_survey_t *survey;
    bool by_host;
    bool several_domains;
    weir_buffer_t text;
} labels_t;

labels_t labels_for(const weir_survey_t *survey, weir_tree_set_t chosen);
/* Such as "node[01-16]", valid until the next call. */
const char *label(labels_t *labels, weir_tree_set_t daemons);

#endif
