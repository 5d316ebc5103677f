#include "cli/flow/prov.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include <weir/flow.h>
#include <weir/provenance.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/support.h"

typedef struct inquiry {
    action_t action;
    weir_topic_t topic;
    show_fn *show;
    const char *pages; /* the key of the list, if it comes in pages */
} inquiry_t;

static const inquiry_t inquiries[] = {
    {{"runs", "", 0, 0, "folder json", .help = "list the runs of the folder, newest first"},
     WEIR_TOPIC_RUNS,
     show_runs,
     NULL},
    {{"show", "[RUN]", 0, 1, "folder json", .help = "show a run's sessions and modules"},
     WEIR_TOPIC_RUN,
     show_run,
     NULL},
    {{"attempts", "[RUN]", 0, 1, "folder json module only",
      .help = "list what ran, when, and how it ended"},
     WEIR_TOPIC_ATTEMPTS,
     show_attempts,
     "attempts"},
    {{"skips", "[RUN]", 0, 1, "folder json", .help = "list what did not run, and why"},
     WEIR_TOPIC_SKIPS,
     show_skips,
     "skips"},
    {{"events", "[RUN]", 0, 1, "folder json", .help = "list the rules that were applied"},
     WEIR_TOPIC_EVENTS,
     show_events,
     "events"},
    {{"data", "[RUN]", 0, 1, "folder json",
      .help = "list the files, streams and pools that a run wrote"},
     WEIR_TOPIC_DATA,
     show_data,
     "data"},
    {{"system", "[RUN]", 0, 1, "folder json",
      .help = "show a run's hosts, programs, commit and environment"},
     WEIR_TOPIC_SYSTEM,
     show_system,
     NULL},
    {{"workflow", "[RUN]", 0, 1, "folder version", .help = "print the text of a run's file"},
     WEIR_TOPIC_RUN,
     NULL,
     NULL},
    {{"made", "LOC [VAR]", 1, 2, "folder json dot run step",
      .help = "show what made this, and what that came from"},
     WEIR_TOPIC_MADE,
     show_graph,
     NULL},
    {{"used", "LOC [VAR]", 1, 2, "folder json dot run step",
      .help = "show what used this, and what came of that"},
     WEIR_TOPIC_USED,
     show_graph,
     NULL},
    {{"series", "LOC [VAR]", 1, 2, "folder json run",
      .help = "show min, max and mean by step, also of a stream that is gone"},
     WEIR_TOPIC_SERIES,
     show_series,
     NULL},
    {{"ranks", "LOC VAR", 2, 2, "folder json run step",
      .help = "show each writer rank's min and max in a step"},
     WEIR_TOPIC_RANKS,
     show_ranks,
     NULL},
    {{"attributes", "LOC [VAR]", 1, 2, "folder json run step",
      .help = "show the attributes, and the steps that changed them"},
     WEIR_TOPIC_ATTRIBUTES,
     show_attributes,
     NULL},
};

/* The nearest folder that has runs, from `path` up; or NULL. */
static char *folder_above(const char *path)
{
    char *folder = must(strdup(path));
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder, '/')) {
        *end = '\0';
        if (access(printed("%s/" WEIR_RUNS_FOLDER, folder), F_OK) == 0)
            return folder;
    }
    free(folder);
    return NULL;
}

static const char *path_in(const char *location)
{
    if (strncmp(location, "pool:", strlen("pool:")) == 0 || strcmp(location, "null:") == 0 ||
        strncmp(location, "ssh://", strlen("ssh://")) == 0)
        return NULL;
    return location +
           (strncmp(location, "stream:", strlen("stream:")) == 0 ? strlen("stream:") : 0);
}

typedef struct asking {
    char *folder, *location, *run;
    weir_question_t question;
} asking_t;

static weir_status_t choose_subject(const arguments_t *arguments, bool of_location,
                                    asking_t *asking)
{
    const words_t *operands = &arguments->operands;
    const char *first = operands->count > 1 ? operands->items[1] : NULL;
    const char *path = of_location && first ? path_in(first) : NULL;
    const char *run = of_location ? flag_value(arguments, "run") : first;
    const char *folder = flag_value(arguments, "folder");
    char *here = getcwd(NULL, 0);
    if (!here)
        return weir_fail(WEIR_IO, "cannot find the working folder");
    const char *whole = path && *path && *path != '/' ? printed("%s/%s", here, path) : path;
    if (of_location && first)
        asking->location =
            must(strdup(path ? printed("%.*s%s", (int)(path - first), first, whole) : first));
    if (run) { /* a shell completes it as weir-runs/heat.1/ */
        char *copy = must(strdup(run));
        for (size_t length = strlen(copy); length > 0 && copy[length - 1] == '/';)
            copy[--length] = '\0';
        asking->run = must(strdup(basename(copy)));
        if (!folder && strchr(copy, '/') && access(copy, F_OK) == 0)
            folder = printed("%s/../..", copy);
        free(copy);
    }
    if (!folder && whole && (asking->folder = realpath(whole, NULL))) {
        char *real = asking->folder;
        asking->folder = folder_above(real);
        free(real);
    }
    if (!folder && !asking->folder)
        asking->folder = folder_above(here);
    if (!asking->folder)
        asking->folder = must(strdup(folder ? folder : here));
    free(here);
    return WEIR_OK;
}

static weir_status_t check_state(const char *state)
{
    static const weir_option_t option = {.key = "--only",
                                         .kind = WEIR_OPTION_CHOICE,
                                         .choices = "running|done|failed|timeout|stopped|lost"};
    return state ? weir_option_parse(&option, state, &(int){0}) : WEIR_OK;
}

static weir_status_t ask(const asking_t *asking, weir_topic_t topic, json_t **answer)
{
    weir_buffer_t text = {0};
    weir_status_t status = weir_provenance(asking->folder, topic, &asking->question, &text);
    *answer = status == WEIR_OK ? must(json_loadb((char *)text.data, text.size, 0, NULL)) : NULL;
    weir_buffer_free(&text);
    const json_t *unread = json_object_get(*answer, "unread");
    for (size_t i = 0; i < json_array_size(unread); i++)
        say("this leaves out %s: %s", text_at(json_array_get(unread, i), "run"),
            text_at(json_array_get(unread, i), "error"));
    return status;
}

static void put_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
}

/* The pages make one object. */
static void put_page(const json_t *answer, const char *key, bool is_first)
{
    const json_t *rows = json_object_get(answer, key);
    if (is_first) {
        fputs("{\"run\":", stdout);
        put_json(json_object_get(answer, "run"));
        printf(",\"%s\":[", key);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (i || !is_first)
            putchar(',');
        put_json(json_array_get(rows, i));
    }
    if (!json_is_integer(json_object_get(answer, "next")))
        puts("]}");
}

static weir_status_t put_workflow(const json_t *answer, uint64_t version)
{
    const json_t *versions = json_object_get(answer, "versions");
    size_t count = json_array_size(versions);
    if (version == WEIR_UNSET) {
        const json_t *sessions = json_object_get(answer, "sessions");
        const json_t *last = json_array_get(sessions, json_array_size(sessions) - 1);
        version = (uint64_t)json_integer_value(json_object_get(last, "version"));
    }
    if (version < 1 || version > count)
        return weir_fail(WEIR_NOT_FOUND, "%s has no version %" PRIu64 "; it has %zu, from 1",
                         text_at(answer, "run"), version, count);
    fputs(text_at(json_array_get(versions, version - 1), "text"), stdout);
    return WEIR_OK;
}

static weir_status_t answer_all(const arguments_t *arguments, const inquiry_t *inquiry,
                                asking_t *asking, uint64_t version)
{
    weir_status_t status = WEIR_OK;
    for (bool is_first = true; is_first || asking->question.after; is_first = false) {
        json_t *answer;
        TRY(ask(asking, inquiry->topic, &answer));
        if (!inquiry->show) {
            status = put_workflow(answer, version);
        } else if (!flag_value(arguments, "json")) {
            (flag_value(arguments, "dot") ? show_dot : inquiry->show)(answer, is_first);
        } else if (inquiry->pages) {
            put_page(answer, inquiry->pages, is_first);
        } else {
            put_json(answer);
            putchar('\n');
        }
        /* Another run may begin between the pages. */
        if (!asking->run)
            asking->question.run = asking->run = must(strdup(text_at(answer, "run")));
        asking->question.after = (uint64_t)json_integer_value(json_object_get(answer, "next"));
        json_decref(answer);
    }
    return status;
}

static int run(const arguments_t *arguments)
{
    const inquiry_t *inquiry = (const inquiry_t *)arguments->command->action;
    uint64_t version = WEIR_UNSET;
    asking_t asking = {.question = {.size = sizeof asking.question,
                                    .variable = arguments->operands.count > 2
                                                    ? arguments->operands.items[2]
                                                    : NULL,
                                    .has_step = flag_value(arguments, "step") != NULL,
                                    .module = flag_value(arguments, "module"),
                                    .state = flag_value(arguments, "only")}};
    if (flag_parse(arguments, "step", WEIR_OPTION_COUNT, &asking.question.step) != WEIR_OK ||
        flag_parse(arguments, "version", WEIR_OPTION_COUNT, &version) != WEIR_OK ||
        check_state(asking.question.state) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    if (flag_value(arguments, "json") && flag_value(arguments, "dot"))
        return misuse(arguments->command, "give --json or --dot, not both");
    weir_status_t status = choose_subject(arguments, inquiry->action.least > 0, &asking);
    asking.question.run = asking.run;
    asking.question.location = asking.location;
    if (status == WEIR_OK)
        status = answer_all(arguments, inquiry, &asking, version);
    forget_texts();
    free(asking.folder);
    free(asking.location);
    free(asking.run);
    return conclude(status);
}

const command_t prov_command = {
    .name = "prov",
    .summary = "Show what workflows did, what made a result, and what used it",
    .details = "RUN is a name such as heat.2, or a run's folder; by default the newest.",
    .actions = ACTIONS(inquiries),
    .flags = {{.name = "folder",
               .value = "DIR",
               .help = "the folder that has weir-runs (the nearest)"},
              {.name = "step", .value = "N", .help = "only that step"},
              {.name = "run", .value = "RUN", .help = "LOC as that run left it"},
              {.name = "module", .value = "NAME", .help = "only that module's"},
              {.name = "only", .value = "STATE", .help = "those in that state, such as failed"},
              {.name = "version", .value = "N", .help = "that version, from 1"},
              {.name = "json", .help = "print it as JSON"},
              {.name = "dot", .help = "print it as a Graphviz graph"}},
    .run = run,
};
