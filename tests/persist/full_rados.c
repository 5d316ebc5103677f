/* The conformance suite on a real Ceph, in both layouts, and what is particular to it. */
#include <dlfcn.h>

#include "persist/conformance.h"
#include "support/servers.h"

#define INDEXED "rados://weir?user=member"
#define FLAT INDEXED "&layout=flat"

static void run_shell(void *command)
{
    execl("/bin/bash", "bash", "-euo", "pipefail", "-c", (char *)command, NULL);
    fail_msg("cannot run bash");
}

/* In the command, `$R` is Ceph's own tool, pointed at the pool's namespace. */
static void shell(const char *pool, const char *command)
{
    char name[WEIR_POOL_NAME_SIZE], tool[160];
    label_pool(pool, name);
    snprintf(tool, sizeof tool, "rados --pool weir --namespace weir.%s", name);
    setenv("R", tool, 1);
    child_t child = spawn(run_shell, (void *)command);
    join_child(&child);
}

static uint64_t usage(const char *url, const char *pool, size_t *pieces)
{
    (void)url;
    shell(pool, "$R ls | grep -vc ^writer >count\n"
                "for o in $($R ls | grep -v ^writer); do $R get $o -; done | wc -c >>count");
    char *counts = read_whole_file("count", NULL);
    char *rest;
    *pieces = strtoul(counts, &rest, 10);
    uint64_t bytes = strtoull(rest, NULL, 10);
    free(counts);
    return bytes;
}

static void install_fixture(const char *layout)
{
    setenv("FIXTURE", SOURCE_DIR "/tests/persist/version-1", 1);
    setenv("LAYOUT", layout, 1);
    shell(FIXTURE_POOL, "for o in $($R ls); do $R rm $o; done; cd \"$FIXTURE/rados-$LAYOUT\"\n"
                        "for f in $(find * -type f); do case $f in\n"
                        "*/@*) $R setxattr ${f%/*} ${f#*@} <$f;;\n"
                        "*/*) $R setomapval ${f%/*} ${f#*/} <$f;; *) $R put $f $f;; esac; done");
}

static const struct {
    const char *url, *name;
} layouts[] = {{INDEXED, "indexed"}, {FLAT, "flat"}};

/* Its writer died after announcing a write to a new object. */
static void objects_of_version_1_open_whole(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        install_fixture(layouts[i].name);
        backend_t backend = open_backend(layouts[i].url, FIXTURE_POOL);
        shell(FIXTURE_POOL, "[[ $($R listxattr $($R ls | grep ^0100)) == writer ]]");
        REQUIRE_OK(backend.calls.fence(backend.state));
        shell(FIXTURE_POOL, "[[ -z $($R listxattr $($R ls | grep ^0100); $R listxattr writers) ]]");
        require_fixture(&backend);
        shell(FIXTURE_POOL, "[[ $($R ls) != *@(0100.|writer.)* ]]");
        backend_close(&backend);
    }
}

static void a_later_version_is_refused_and_left_untouched(void **state)
{
    (void)state;
    install_fixture("indexed");
    /* An export has each object's data, attributes and omap. */
    shell(FIXTURE_POOL, "printf '2 indexed' | $R put format -; $R export before >/dev/null\n"
                        "grep -qa WEIRVALU before");
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        backend_t backend;
        REQUIRE_ERROR(backend_open(&backend, layouts[i].url, FIXTURE_POOL, NULL, NULL),
                      WEIR_UNSUPPORTED,
                      "it is of version 2, and this release reads version 1; upgrade Weir");
    }
    shell(FIXTURE_POOL, "$R export after >/dev/null; cmp before after");
}

static void a_row_is_one_object_or_one_a_column(void **state)
{
    (void)state;
    const char *pools[] = {"/by-row", "/by-key"};
    for (size_t i = 0; i < 2; i++) {
        backend_t backend = open_backend(layouts[i].url, pools[i]);
        REQUIRE_OK(store_pattern(&backend, key_of("row", "a"), 10, 1));
        REQUIRE_OK(store_pattern(&backend, key_of("row", "b"), 10, 1));
        REQUIRE_OK(flush(&backend));
        backend_close(&backend);
        size_t objects;
        usage(NULL, pools[i], &objects);
        REQUIRE_EQUAL(objects, 2 + i);
        REQUIRE_ERROR(backend_open(&backend, layouts[1 - i].url, pools[i], NULL, NULL),
                      WEIR_INVALID, i ? "layout=flat" : "layout=indexed");
    }
}

static void a_value_may_be_larger_than_an_object_and_stray_parts_go(void **state)
{
    (void)state;
    backend_t backend = open_backend(INDEXED, "/large");
    REQUIRE_OK(store_pattern(&backend, key_of("kept", ""), 160 << 20, 1));
    REQUIRE_OK(flush(&backend));
    REQUIRE_OK(store_pattern(&backend, key_of("unflushed", ""), 1 << 20, 2));
    backend_close(&backend);
    backend = open_backend(INDEXED, "/large");
    size_t count;
    REQUIRE_OK(count_keys(&backend, &count));
    shell("/large", "[[ $($R ls | grep -c part) == 40 ]]");
    REQUIRE_OK(load_pattern(&backend, key_of("kept", ""), 160 << 20, 1));
    shell("/large", "$R rm $($R ls | grep '[.]7$')");
    REQUIRE_ERROR(load_pattern(&backend, key_of("kept", ""), 160 << 20, 1), WEIR_CORRUPT, ".7 in");
    backend_close(&backend);
}

static void damage_costs_only_its_own_value(void **state)
{
    (void)state;
    backend_t backend = open_backend(INDEXED, "/damaged");
    weir_stored_key_t key = key_of("row", "victim");
    REQUIRE_OK(store_pattern(&backend, key, 5, 1));
    REQUIRE_OK(store_pattern(&backend, key_of("row", "bystander"), 5, 2));
    REQUIRE_OK(flush(&backend));
    char digest[WEIR_DIGEST_SIZE];
    label_digest(&key, digest);
    setenv("DIGEST", digest, 1);
    shell("/damaged", "$R setomapval $($R ls | grep '^[0-9]') v$DIGEST wrong");
    REQUIRE_ERROR(load_pattern(&backend, key, 5, 1), WEIR_CORRUPT, "checksum");
    shell("/damaged", "$R setomapval $($R ls | grep '^[0-9]') l$DIGEST wrong");
    size_t count;
    REQUIRE_ERROR(count_keys(&backend, &count), WEIR_CORRUPT, "1 label(s)");
    REQUIRE_EQUAL(count, 1);
    REQUIRE_OK(load_pattern(&backend, key_of("row", "bystander"), 5, 2));
    backend_close(&backend);
}

static void what_is_missing_is_named(void **state)
{
    (void)state;
    backend_t backend;
    REQUIRE_ERROR(backend_open(&backend, "rados://absent", "/a", NULL, NULL), WEIR_NOT_FOUND,
                  "no pool 'absent'");
    REQUIRE_ERROR(backend_open(&backend, INDEXED "&conf=absent", "/a", NULL, NULL), WEIR_INVALID,
                  "conf=FILE");
    REQUIRE_ERROR(backend_open(&backend, INDEXED "&layot=flat", "/a", NULL, NULL), WEIR_INVALID,
                  "layout");
    write_text_file("dead.conf", "[global]\nmon host = v2:127.0.0.1:3301\nkeyring = /dev/null\n"
                                 "auth client required = none\n");
    REQUIRE_ERROR(backend_open(&backend, INDEXED "&conf=dead.conf&timeout=1s", "/a", NULL, NULL),
                  WEIR_TIMEOUT, "cannot connect");
}

static weir_status_t put_at_once(backend_t *backend, const char *row, uint64_t seed)
{
    TRY(store_pattern(backend, key_of(row, ""), 5, seed));
    return flush(backend);
}

/* A member's first batch waits for Ceph at its first change, and a later one at its flush. */
static void a_silent_ceph_is_an_error_and_not_a_hang(void **state)
{
    (void)state;
    backend_t backend = open_backend(INDEXED "&timeout=3s", "/silent");
    for (uint64_t seed = 1; seed <= 2; seed++) {
        shell("/silent", "kill -STOP $CEPH_OSD_PID");
        weir_status_t status = put_at_once(&backend, "row", 0);
        shell("/silent", "kill -CONT $CEPH_OSD_PID");
        REQUIRE_STATUS(status, WEIR_TIMEOUT);
        REQUIRE_OK(put_at_once(&backend, "row", seed));
        REQUIRE_OK(load_pattern(&backend, key_of("row", ""), 5, seed));
    }
    backend_close(&backend);
}

static void a_living_member_makes_a_cancelled_batch_again_and_leaves_nothing(void **state)
{
    (void)state;
    backend_t backend = open_backend(INDEXED, "/cancelled");
    backend_t other = open_backend(INDEXED, "/cancelled");
    REQUIRE_OK(store_pattern(&backend, key_of("row", ""), 1 << 20, 1));
    take_over(&other);
    REQUIRE_ERROR(flush(&backend), WEIR_BUSY, "another member has cancelled");
    REQUIRE_OK(put_at_once(&backend, "row", 2));
    REQUIRE_OK(load_pattern(&other, key_of("row", ""), 5, 2));
    take_over(&other);
    shell("/cancelled", "[[ $($R ls) != *@(part|writer.)* && -z $($R listxattr writers) ]]");
    backend_close(&backend);
    backend_close(&other);
}

static void a_full_ceph_takes_a_new_members_drops(void **state)
{
    (void)state;
    const char *pools[] = {"/full/indexed", "/full/flat"};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        backend_t backend = open_backend(layouts[i].url, pools[i]);
        REQUIRE_OK(put_at_once(&backend, "old", 1));
        backend_close(&backend);
    }
    shell(pools[0], "for r in nearfull backfillfull full; do ceph osd set-$r-ratio 0.000001; done\n"
                    "until [[ $(ceph osd pool ls detail) =~ [^a-z]full[^a-z] ]]; do\n"
                    "((SECONDS < 100)); sleep 1; done");
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        backend_t backend = open_backend(layouts[i].url, pools[i]);
        take_over(&backend);
        REQUIRE_STATUS(put_at_once(&backend, "new", 1), WEIR_FULL);
        weir_stored_key_t keys[] = {key_of("old", ""), key_of("new", "")};
        for (size_t key = 0; key < COUNT_OF(keys); key++)
            REQUIRE_OK(backend.calls.remove(backend.state, &keys[key]));
        REQUIRE_OK(flush(&backend));
        REQUIRE_STATUS(load_pattern(&backend, keys[0], 5, 1), WEIR_NOT_FOUND);
        backend_close(&backend);
    }
}

static void servers_evict_to_ceph_and_reload_after_a_kill(void **state)
{
    (void)state;
    enum { COLUMNS = 60, STEP = 5000 };
    static unsigned char expected[COLUMNS * STEP], found[COLUMNS * STEP];
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++) {
        shell(TEST_POOL, "for o in $($R ls); do $R rm $o; done");
        for (int restarted = 0; restarted < 2; restarted++) {
            child_t server = server_start("--memory 2MiB --persist %s", layouts[layout].url);
            weir_pool_t *pool = test_pool(NULL);
            for (size_t i = 0, size; i < COLUMNS; i++) {
                weir_key_t key = weir_key_bytes(i % 2 ? "a" : "b", 1, &i, sizeof i);
                memset(expected, (int)i, i * STEP);
                if (!restarted)
                    REQUIRE_OK(weir_put(pool, key, expected, i * STEP));
                REQUIRE_OK(weir_get(pool, key, found, sizeof found, &size));
                REQUIRE(size == i * STEP && memcmp(found, expected, size) == 0);
            }
            weir_pool_close(pool);
            signal_child(&server, SIGKILL);
        }
    }
}

/* ---- Members that are stopped ---- */

static int steps_before_stop = -1;

static void stop_if_due(void)
{
    if (steps_before_stop >= 0 && steps_before_stop-- == 0) {
        tell_parent("stop me");
        await_parent("go on");
    }
}

/* The plugin makes an operation just before it sends one, and these take the place of librados's
 * functions for that. So a process can be stopped before any of its steps. */
static void *take_step(const char *function)
{
    stop_if_due();
    void *(*create)(void);
    *(void **)&create = dlsym(dlopen("librados.so.2", RTLD_NOW | RTLD_NOLOAD), function);
    return create();
}

WEIR_API void *rados_create_read_op(void);
WEIR_API void *rados_create_write_op(void);

void *rados_create_read_op(void)
{
    return take_step(__func__);
}

void *rados_create_write_op(void)
{
    return take_step(__func__);
}

enum { SMALL = 10, LARGE = (4 << 20) + 1, ABSENT = -1, KEYS = 4 };

/* Each key's size at first, in the stopped member's batch, and in its successor's. */
static const struct {
    const char *row;
    int first, stale, last;
} plot[KEYS] = {{"replaced", LARGE, SMALL, LARGE},
                {"dropped", SMALL, ABSENT, SMALL},
                {"new", ABSENT, SMALL, ABSENT},
                {"left alone", SMALL, SMALL + 1, 0}};

typedef struct trial {
    const char *url;
    char pool[32];
    int step;
    bool reloads;     /* the member is stopped in a reload, and not in a flush */
    bool wakes_early; /* before its successor's flush */
} trial_t;

static weir_status_t change(backend_t *backend, size_t key, int size, uint64_t seed)
{
    weir_stored_key_t stored = key_of(plot[key].row, "");
    return size == ABSENT ? backend->calls.remove(backend->state, &stored)
                          : store_pattern(backend, stored, (size_t)size, seed);
}

static void be_stopped(void *argument)
{
    const trial_t *trial = argument;
    backend_t backend = open_backend(trial->url, trial->pool);
    for (size_t i = 0; i < KEYS; i++)
        REQUIRE_OK(change(&backend, i, plot[i].first, 1));
    REQUIRE_OK(flush(&backend));
    for (size_t i = 0; i < KEYS && !trial->reloads; i++)
        REQUIRE_OK(change(&backend, i, plot[i].stale, 2));
    steps_before_stop = trial->step;
    stop_if_due();
    weir_status_t status = trial->reloads ? count_keys(&backend, &(size_t){0}) : flush(&backend);
    REQUIRE(status == WEIR_OK || status == WEIR_BUSY);
    backend_close(&backend);
}

static void make_last_changes(backend_t *backend)
{
    for (size_t i = 0; i < KEYS - 1; i++)
        REQUIRE_OK(change(backend, i, plot[i].last, 3));
}

static void succeed(void *argument)
{
    const trial_t *trial = argument;
    backend_t backend = open_backend(trial->url, trial->pool);
    take_over(&backend);
    weir_stored_key_t left = key_of(plot[KEYS - 1].row, "");
    bool was_changed = load_pattern(&backend, left, SMALL, 1) != WEIR_OK;
    make_last_changes(&backend);
    if (!trial->wakes_early)
        REQUIRE_OK(flush(&backend));
    tell_parent("wake it");
    await_parent("it has ended");
    weir_status_t status = flush(&backend);
    if (status == WEIR_BUSY) {
        make_last_changes(&backend);
        status = flush(&backend);
    }
    REQUIRE_OK(status);
    for (size_t i = 0; i < KEYS - 1; i++) {
        bool absent = plot[i].last == ABSENT;
        REQUIRE_STATUS(
            load_pattern(&backend, key_of(plot[i].row, ""), absent ? SMALL : plot[i].last, 3),
            absent ? WEIR_NOT_FOUND : WEIR_OK);
    }
    REQUIRE_OK(load_pattern(&backend, left, SMALL + was_changed, 1 + was_changed));
    size_t count;
    REQUIRE_OK(count_keys(&backend, &count));
    REQUIRE_EQUAL(count, KEYS - 1);
    backend_close(&backend);
}

static void stop_at_each_step(trial_t trial)
{
    static int trials;
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++) {
        trial.url = layouts[layout].url;
        for (trial.step = 0;; trial.step++) {
            snprintf(trial.pool, sizeof trial.pool, "/stopped/%d/%d", (int)getpid(), ++trials);
            child_t stale = spawn(be_stopped, &trial);
            if (!next_line(&stale)) {
                join_child(&stale);
                break;
            }
            signal_child(&stale, SIGSTOP);
            child_t successor = spawn(succeed, &trial);
            wait_for_line(&successor, "wake it");
            signal_child(&stale, SIGCONT);
            tell_child(&stale, "go on");
            join_child(&stale);
            tell_child(&successor, "it has ended");
            join_child(&successor);
            /* The format, three keys and two parts. */
            shell(trial.pool, "[[ $($R ls | grep -vc ^writer) == 6 ]]; $R rm $($R ls)");
        }
        REQUIRE(trial.step >= KEYS);
    }
}

static void a_member_stopped_in_a_flush_changes_nothing_when_it_wakes(void **state)
{
    (void)state;
    stop_at_each_step((trial_t){0});
}

static void a_member_stopped_in_a_reload_removes_none_of_its_successors_parts(void **state)
{
    (void)state;
    stop_at_each_step((trial_t){.reloads = true});
    stop_at_each_step((trial_t){.reloads = true, .wakes_early = true});
}

static void ceph_is_installed(void **state)
{
    (void)state;
    skip_without("ceph-mon, ceph-osd and librados-dev");
}

/* Each suite has a process of its own, since librados does not survive a fork. */
static int run_suite(const char *name)
{
    const struct CMUnitTest tests[] = {
        TEST(a_member_stopped_in_a_flush_changes_nothing_when_it_wakes),
        TEST(a_member_stopped_in_a_reload_removes_none_of_its_successors_parts),
        TEST(servers_evict_to_ceph_and_reload_after_a_kill),
        TEST(objects_of_version_1_open_whole),
        TEST(a_later_version_is_refused_and_left_untouched),
        TEST(a_row_is_one_object_or_one_a_column),
        TEST(a_value_may_be_larger_than_an_object_and_stray_parts_go),
        TEST(damage_costs_only_its_own_value),
        TEST(what_is_missing_is_named),
        TEST(a_silent_ceph_is_an_error_and_not_a_hang),
        TEST(a_living_member_makes_a_cancelled_batch_again_and_leaves_nothing),
        TEST(a_full_ceph_takes_a_new_members_drops), /* last, as it leaves Ceph full */
    };
    if (strcmp(name, "indexed") == 0)
        return run_conformance(&(variant_t){INDEXED, usage, .wide_row = 1100, .whole_rows = true});
    if (strcmp(name, "flat") == 0)
        return run_conformance(&(variant_t){FLAT, usage, .wide_row = 200, .whole_rows = false});
    return run_chosen_tests(tests, COUNT_OF(tests));
}

int main(int count, char **arguments)
{
    if (count > 1)
        return run_suite(arguments[1]);
    if (access("/usr/bin/ceph-osd", X_OK) != 0 || !plugin_exists("persist", "rados"))
        return run_chosen_tests(&(struct CMUnitTest)TEST(ceph_is_installed), 1);
    execl(SOURCE_DIR "/tests/persist/with_ceph", "with_ceph", "bash", "-c",
          "\"$0\" indexed && \"$0\" flat && \"$0\" rest", arguments[0], NULL);
    return 1;
}
