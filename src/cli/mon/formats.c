/* Metrics as JSON, XML, YAML and Prometheus's text. Each goes out row by row. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <mxml.h>
#include <strings.h>
#include <yaml.h>

#include "cli/mon/mon.h"

/* The fields of the head, or of one metric, less those that are empty. */
typedef struct record {
    size_t count;
    struct {
        const char *key, *text; /* NULL text is a number */
        figure_t number;
    } fields[12];
} record_t;

figure_t figure_of(const weir_metric_t *metric)
{
    figure_t figure;
    if (metric->kind == WEIR_METRIC_COUNTER) {
        sprintf(figure.s, "%" PRIu64, metric->count);
        return figure;
    }
    char *end = figure.s + sprintf(figure.s, "%.6f", isfinite(metric->value) ? metric->value : 0);
    while (end[-1] == '0')
        end--;
    end[end[-1] == '.' ? -1 : 0] = 0;
    return figure;
}

static void add_text(record_t *record, const char *key, const char *text)
{
    record->fields[record->count].key = key;
    record->fields[record->count].text = text;
    record->count += !text || *text;
}

static void add_number(record_t *record, const char *key, double value)
{
    record->fields[record->count].number = figure_of(&(weir_metric_t){.value = value});
    add_text(record, key, NULL);
}

static const char *text_at(const record_t *record, size_t i)
{
    return record->fields[i].text ? record->fields[i].text : record->fields[i].number.s;
}

static const record_t *head_record(record_t *record, const weir_metrics_t *metrics)
{
    record->count = 0;
    add_number(record, "version", 1);
    add_number(record, "time", metrics->time);
    if (*metrics->settings) {
        add_text(record, "level", weir_level_name(metrics->level));
        add_number(record, "age", metrics->age);
        add_number(record, "collectors", (double)metrics->collectors);
        add_number(record, "missing", (double)metrics->missing);
        add_text(record, "settings", metrics->settings);
        add_text(record, "alerts", metrics->alerts);
    }
    return record;
}

static const record_t *row_record(record_t *record, const weir_metric_t *metric)
{
    static const char *const kinds[] = {"gauge", "counter", "rate"};
    record->count = 0;
    add_text(record, "host", metric->host);
    add_text(record, "group", metric->group);
    add_text(record, "name", metric->name);
    add_text(record, "job", metric->job);
    add_text(record, "user", metric->user);
    add_text(record, "project", metric->project);
    add_text(record, "metric", metric->metric);
    add_text(record, "kind", kinds[metric->kind]);
    add_text(record, "level", metric->level ? weir_level_name(metric->level) : "");
    record->fields[record->count].number = figure_of(metric);
    add_text(record, "value", NULL);
    return record;
}

/* jansson's trees would not hold a uint64, so it writes only the strings. */
static void json_fields(FILE *out, const record_t *record)
{
    for (size_t i = 0; i < record->count; i++) {
        fprintf(out, "%c\"%s\":", i ? ',' : '{', record->fields[i].key);
        json_t *string = record->fields[i].text ? json_string(text_at(record, i)) : NULL;
        if (string)
            json_dumpf(string, out, JSON_ENCODE_ANY);
        else
            fputs(record->fields[i].text ? "null" : text_at(record, i), out);
        json_decref(string);
    }
}

static void write_json(FILE *out, const weir_metrics_t *metrics)
{
    record_t record;
    json_fields(out, head_record(&record, metrics));
    fputs(",\"metrics\":[", out);
    for (size_t i = 0; i < metrics->count; i++) {
        json_fields(out, row_record(&record, metrics->items[i]));
        fputs(i + 1 < metrics->count ? "}," : "}", out);
    }
    fputs("]}\n", out);
}

static void xml_element(FILE *out, const char *name, const record_t *record)
{
    mxml_node_t *element = must(mxmlNewElement(MXML_NO_PARENT, name));
    for (size_t i = 0; i < record->count; i++)
        if (strcmp(record->fields[i].key, "alerts") == 0) /* an attribute would lose its lines */
            mxmlNewOpaque(mxmlNewElement(element, "alerts"), text_at(record, i));
        else
            mxmlElementSetAttr(element, record->fields[i].key, text_at(record, i));
    mxmlSaveFile(element, out, MXML_NO_CALLBACK);
    mxmlDelete(element);
}

static void write_xml(FILE *out, const weir_metrics_t *metrics)
{
    record_t record;
    mxmlSetWrapMargin(0);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<metrics>\n", out);
    xml_element(out, "head", head_record(&record, metrics));
    for (size_t i = 0; i < metrics->count; i++)
        xml_element(out, "metric", row_record(&record, metrics->items[i]));
    fputs("</metrics>\n", out);
}

#define EMIT(kind, ...)                                                                            \
    (yaml_##kind##_event_initialize(__VA_ARGS__) && yaml_emitter_emit(emitter, &event))

static bool yaml_text(yaml_emitter_t *emitter, const char *text, bool is_quoted)
{
    yaml_event_t event;
    return EMIT(scalar, &event, NULL, NULL, (yaml_char_t *)text, -1, 1, 1,
                is_quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE);
}

static bool yaml_fields(yaml_emitter_t *emitter, const record_t *record, yaml_mapping_style_t style)
{
    yaml_event_t event;
    bool ok = EMIT(mapping_start, &event, NULL, NULL, 1, style);
    for (size_t i = 0; ok && i < record->count; i++)
        ok = yaml_text(emitter, record->fields[i].key, false) &&
             yaml_text(emitter, text_at(record, i), record->fields[i].text);
    return ok;
}

static void write_yaml(FILE *out, const weir_metrics_t *metrics)
{
    yaml_emitter_t state, *emitter = &state;
    yaml_event_t event;
    record_t record;
    must(yaml_emitter_initialize(emitter) ? emitter : NULL);
    yaml_emitter_set_output_file(emitter, out);
    yaml_emitter_set_width(emitter, -1);
    bool ok = EMIT(stream_start, &event, YAML_UTF8_ENCODING) &&
              EMIT(document_start, &event, NULL, NULL, NULL, 0) &&
              yaml_fields(emitter, head_record(&record, metrics), YAML_BLOCK_MAPPING_STYLE) &&
              yaml_text(emitter, "metrics", false) &&
              EMIT(sequence_start, &event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE);
    for (size_t i = 0; ok && i < metrics->count; i++)
        ok =
            yaml_fields(emitter, row_record(&record, metrics->items[i]), YAML_FLOW_MAPPING_STYLE) &&
            EMIT(mapping_end, &event);
    if (ok && EMIT(sequence_end, &event) && EMIT(mapping_end, &event) &&
        EMIT(document_end, &event, 0))
        yaml_emitter_flush(emitter);
    yaml_emitter_delete(emitter);
}

/* A job's share of a server has a family of its own, or a sum over the family would count twice. */
static bool is_share(const weir_metric_t *metric)
{
    return *metric->job && !*metric->host;
}

static int compare_families(const weir_metric_t *a, const weir_metric_t *b)
{
    int order = strcmp(a->group, b->group);
    order = order ? order : is_share(a) - is_share(b);
    return order ? order : strcmp(a->metric, b->metric);
}

static int by_family(const void *a, const void *b)
{
    const weir_metric_t *left = *(weir_metric_t *const *)a, *right = *(weir_metric_t *const *)b;
    int order = compare_families(left, right);
    return order ? order : (left > right) - (left < right);
}

static void put_label(FILE *out, const char *start, const char *text)
{
    fprintf(out, "%s=\"", start);
    for (; *text; putc(*text++, out))
        if (*text == '"' || *text == '\\')
            putc('\\', out);
    putc('"', out);
}

static void put_gauge(FILE *out, const char *name, const char *help, double value)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n%s %.15g\n", name, help, name, name, value);
}

void write_prometheus(FILE *out, const weir_metrics_t *metrics)
{
    static const char *const endings[] = {"", "_total", "_per_second"};
    if (*metrics->settings) {
        put_gauge(out, "weir_level", "0 OK, 1 NOTICE, 2 CRITICAL, 3 UNKNOWN", metrics->level);
        put_gauge(out, "weir_collectors", "That answered", (double)metrics->collectors);
        put_gauge(out, "weir_collectors_missing", "That did not", (double)metrics->missing);
        put_gauge(out, "weir_gathered_timestamp_seconds", "When they did", metrics->time);
    }
    const weir_metric_t **rows = must(calloc(metrics->count + 1, sizeof *rows));
    memcpy(rows, metrics->items, metrics->count * sizeof *rows);
    qsort(rows, metrics->count, sizeof *rows, by_family);
    char family[600] = "";
    for (size_t i = 0; i < metrics->count; i++) {
        const weir_metric_t *row = rows[i];
        if (i == 0 || compare_families(rows[i - 1], row) != 0) {
            snprintf(family, sizeof family, "weir_%s%s_%s%s", row->group,
                     is_share(row) ? "_job" : "", row->metric, endings[row->kind]);
            fprintf(out, "# HELP %s %s, by %s\n# TYPE %s %s\n", family, row->metric, row->group,
                    family, row->kind == WEIR_METRIC_COUNTER ? "counter" : "gauge");
        }
        fputs(family, out);
        put_label(out, "{name", row->name);
        /* Prometheus has its own use for the label `job`. */
        const char *labels[] = {",job_id", row->job,  ",host",    row->host,
                                ",user",   row->user, ",project", row->project};
        for (size_t j = 0; j < COUNT_OF(labels); j += 2)
            if (*labels[j + 1])
                put_label(out, labels[j], labels[j + 1]);
        fprintf(out, "} %s\n", figure_of(row).s);
    }
    free(rows);
}

weir_status_t format_find(const char *name, format_fn **format)
{
    static const char *const names[] = {"json", "xml", "yaml", "prometheus"};
    static format_fn *const formats[] = {write_json, write_xml, write_yaml, write_prometheus};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            *format = formats[i];
            return WEIR_OK;
        }
    }
    return weir_fail(WEIR_INVALID, "'%s' is not a format: json, xml, yaml or prometheus", name);
}

char *format_text(format_fn *format, const weir_metrics_t *metrics, size_t *size)
{
    char *text = NULL;
    FILE *out = must(open_memstream(&text, size));
    format(out, metrics);
    return must(fclose(out) == 0 ? text : NULL);
}
