/* Takes an input as each of the files that the monitor reads, for a sample and for a collector's
 * sums, and as the output of squeue and apstat. Whatever comes out is printable. */
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "monitor/sampler.h"
#include "monitor/sums.h"

#define LUSTRE "proc/fs/lustre/"

static const char *const files[] = {LUSTRE "llite/f-ffff/stats",
                                    LUSTRE "obdfilter/f-OST0000/stats",
                                    LUSTRE "obdfilter/f-OST0000/job_stats",
                                    LUSTRE "osc/f-OST0000-osc-ffff/stats",
                                    LUSTRE "ost/OSS/ost_io/stats",
                                    LUSTRE "osd-zfs/f-OST0000/kbytesfree",
                                    LUSTRE "health_check",
                                    "proc/sys/lnet/stats",
                                    "proc/stat",
                                    "proc/loadavg",
                                    "proc/meminfo",
                                    "proc/diskstats",
                                    "proc/net/dev",
                                    "proc/7/task/7/io",
                                    "proc/7/task/7/comm",
                                    "proc/7/task/7/cgroup"};
static sampler_t collector;

static void make_tree(void)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        for (const char *slash = files[i]; (slash = strchr(slash + 1, '/'));) {
            char *folder = strndup(files[i], (size_t)(slash - files[i]));
            (void)mkdir(folder, 0777);
            free(folder);
        }
        REQUIRE(link("input", files[i]) == 0);
    }
    REQUIRE_OK(sampler_open(&collector, WEIR_MONITOR(.root = ".")));
    sampler_keep(&collector, ALL_CLASSES);
}

static void check_printable(const char *text)
{
    for (; *text; text++)
        REQUIRE(*text >= ' ' && *text <= '~');
}

static void try_sample(void)
{
    const weir_metrics_t *metrics;
    REQUIRE_OK(weir_monitor_sample(WEIR_MONITOR(.root = "."), &metrics));
    for (size_t i = 0; i < metrics->count; i++) {
        check_printable(metrics->items[i]->name);
        check_printable(metrics->items[i]->job);
        check_printable(metrics->items[i]->metric);
    }
    weir_metrics_free(metrics);
}

static void try_sums(const jobs_t *jobs)
{
    sheet_t classes[CLASS_COUNT] = {0}, sums = {0}, view = {0};
    sampler_read(&collector, ALL_CLASSES, classes);
    for (sheet_t *rates = classes; rates < classes + CLASS_COUNT; rates++) {
        for (size_t i = 0; i < rates->entries.count; i++) {
            rates->entries.items[i]->kind = WEIR_METRIC_RATE;
            rates->entries.items[i]->value += (double)rates->entries.items[i]->count;
        }
        sums_add(&sums, rates, &(node_t){"n1", "all", jobs});
        sheet_free(rates);
    }
    sums_conclude(&sums, &view);
    sheet_free(&sums);
    sheet_free(&view);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_new = fence_enter();
    put_file("input", data, size);
    if (is_new)
        make_tree();
    weir_buffer_t table = {0};
    for (int i = 0; i < 2; i++) {
        char *text = strndup((const char *)data, size);
        (i ? table_from_apstat : table_from_squeue)(text, &table);
        free(text);
    }
    jobs_t jobs = {0};
    REQUIRE_OK(jobs_load(&jobs, buffer_contents(&table), "n1"));
    try_sample();
    try_sums(&jobs);
    jobs_free(&jobs);
    weir_buffer_free(&table);
    fence_leave();
    return 0;
}
