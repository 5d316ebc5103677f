#include "dir/conformance.h"

#include <inttypes.h>
#include <pthread.h>

#undef COUNT_OF
#include "dir/dir.h"

static const variant_t *variant;
static child_t server;

static void start(void)
{
    setenv("WEIR_DIRECTORY", variant->start(&server), 1);
}

static weir_dir_t *start_and_open(void)
{
    start();
    return open_client(NULL, LONG_LEASE);
}

static weir_dir_lease_t *join(weir_dir_t *dir, const char *path, const char *name)
{
    weir_contact_t contact = contact_for(name);
    weir_dir_lease_t *lease;
    REQUIRE_OK(weir_dir_join(dir, path, name, &contact, text(name), &lease));
    return lease;
}

static void entries_are_created_once_and_updated_by_epoch(void **state)
{
    (void)state;
    weir_dir_t *dir = start_and_open();
    const weir_dir_entry_t *first, *again, *second;
    REQUIRE_ERROR(weir_dir_fetch(dir, "/a/b", &first), WEIR_NOT_FOUND, "no '/a/b'");
    REQUIRE_STATUS(weir_dir_update(dir, "/a/b", 0, text("x"), NULL), WEIR_NOT_FOUND);
    REQUIRE_OK(weir_dir_create(dir, "//a/b/", text("one"), &first));
    REQUIRE_TEXT(first->path, "/a/b");
    REQUIRE_ERROR(weir_dir_create(dir, "/a/b", text("two"), &again), WEIR_BUSY, "exists");
    REQUIRE(holds(again, "one") && again->epoch == first->epoch);
    weir_dir_entry_release(again);

    REQUIRE_OK(weir_dir_update(dir, "/a/b", first->epoch, text(""), &second));
    REQUIRE(holds(second, "") && second->epoch > first->epoch);
    REQUIRE_ERROR(weir_dir_update(dir, "/a/b", first->epoch, text("x"), &again), WEIR_BUSY,
                  "epoch");
    REQUIRE_EQUAL(again->epoch, second->epoch);
    weir_dir_entry_release(again);

    REQUIRE_OK(weir_dir_remove(dir, "/a/b"));
    REQUIRE_STATUS(weir_dir_remove(dir, "/a/b"), WEIR_NOT_FOUND);
    REQUIRE_OK(weir_dir_create(dir, "/a/b", text("three"), NULL));
    REQUIRE(epoch_of(dir, "/a/b") > second->epoch);
    weir_dir_close(dir);
    REQUIRE(holds(first, "one"));
    weir_dir_entry_release(first);
    weir_dir_entry_release(second);
}

static void limits_are_reached_and_refused(void **state)
{
    (void)state;
    weir_dir_t *dir = start_and_open();
    char path[WEIR_DIR_PATH_MAX + 1] = "";
    for (size_t i = 0; i < WEIR_DIR_PATH_MAX; i++)
        path[i] = i % 32 ? '\xe9' : '/';
    REQUIRE_ERROR(weir_dir_create(dir, path, text(""), NULL), WEIR_INVALID, "1023 bytes");
    path[WEIR_DIR_PATH_MAX - 1] = '\0';
    static unsigned char bytes[WEIR_DIR_METADATA_MAX + 1];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i % 251);
    weir_bytes_t metadata = {bytes, sizeof bytes};
    REQUIRE_ERROR(weir_dir_create(dir, path, metadata, NULL), WEIR_INVALID, "256 KiB");
    metadata.size--;
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_create(dir, path, metadata, &entry));
    REQUIRE_EQUAL(entry->metadata.size, metadata.size);
    REQUIRE(memcmp(entry->metadata.data, bytes, metadata.size) == 0);
    weir_dir_entry_release(entry);

    const char *bad[] = {"", "pool", "/a/../b", "/a/.", "/a\nb", NULL};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REQUIRE_STATUS(weir_dir_fetch(dir, bad[i], NULL), WEIR_INVALID);
    weir_contact_t contact = contact_for("a");
    weir_dir_lease_t *lease;
    REQUIRE_STATUS(weir_dir_join(dir, path, "", &contact, text(""), &lease), WEIR_INVALID);
    REQUIRE_ERROR(weir_dir_join(dir, path, "a", &contact, metadata, &lease), WEIR_INVALID, "4 KiB");
    REQUIRE_STATUS(weir_dir_join(dir, "/no", "a", &contact, text(""), &lease), WEIR_NOT_FOUND);
    weir_dir_close(dir);
}

static void note_item(const weir_dir_item_t *item, void *list)
{
    size_t used = strlen(list);
    snprintf((char *)list + used, 256 - used, "%s:%zu%s ", item->path, item->member_count,
             item->delegate ? ">" : "");
}

static void require_listing(weir_dir_t *dir, const char *path, const char *expected)
{
    char list[256] = "";
    REQUIRE_OK(weir_dir_list(dir, path, note_item, list));
    REQUIRE_TEXT(list, expected);
}

static void a_listing_holds_a_subtree_in_order(void **state)
{
    (void)state;
    weir_dir_t *dir = start_and_open();
    require_listing(dir, "/", "");
    const char *paths[] = {"/job/b/c", "/job-2", "/job", "/jobs", "/job/a", "/"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        REQUIRE_OK(weir_dir_create(dir, paths[i], text(""), NULL));
    join(dir, "/job/a", "x");
    join(dir, "/job/a", "y");
    join(dir, "/job", "x");
    require_listing(dir, "/job", "/job:1 /job/a:2 /job/b/c:0 ");
    require_listing(dir, "/job/b", "/job/b/c:0 ");
    require_listing(dir, "/", "/:0 /job:1 /job-2:0 /job/a:2 /job/b/c:0 /jobs:0 ");
    weir_dir_close(dir);
}

static void members_join_and_leave(void **state)
{
    (void)state;
    start();
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.timeout = 1;
    weir_dir_t *hasty;
    REQUIRE_OK(weir_dir_open(&hasty, NULL, &options));
    weir_dir_t *dir = open_client(NULL, LONG_LEASE);
    REQUIRE_OK(weir_dir_create(dir, "/pool", text("kept"), NULL));
    weir_dir_lease_t *zed = join(dir, "/pool", "zed");
    weir_dir_lease_t *amy = join(dir, "/pool", "amy");
    REQUIRE(weir_dir_lease_valid(zed) && !weir_dir_lease_lost(zed));
    REQUIRE_TEXT(weir_dir_lease_name(zed), "zed");
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_fetch(dir, "/pool", &entry));
    REQUIRE(holds(entry, "kept") && entry->member_count == 2);
    REQUIRE_TEXT(entry->members[0]->name, "zed");
    REQUIRE_EQUAL(entry->members[0]->incarnation, weir_dir_lease_incarnation(zed));
    REQUIRE_EQUAL(entry->epoch, weir_dir_lease_incarnation(amy));
    weir_contact_t contact = contact_for("amy");
    REQUIRE(memcmp(&entry->members[1]->contact, &contact, sizeof contact) == 0);
    REQUIRE(entry->members[1]->metadata.size == 3 &&
            memcmp(entry->members[1]->metadata.data, "amy", 3) == 0);

    weir_dir_lease_t *other;
    weir_status_t status; /* so short a timeout can run out on a busy machine */
    AWAIT((status = weir_dir_join(hasty, "/pool", "amy", &contact, text(""), &other)) !=
          WEIR_TIMEOUT);
    REQUIRE_ERROR(status, WEIR_BUSY, "live member named 'amy'");
    weir_dir_close(hasty);
    REQUIRE_ERROR(weir_dir_remove(dir, "/pool"), WEIR_BUSY, "members");
    REQUIRE_OK(weir_dir_leave(zed));
    REQUIRE_STATUS(weir_dir_update(dir, "/pool", entry->epoch, text(""), NULL), WEIR_BUSY);
    REQUIRE(weir_dir_lease_incarnation(join(dir, "/pool", "zed")) > entry->epoch);
    REQUIRE_OK(weir_dir_join(dir, "/pool", NULL, &contact, text(""), &other));
    REQUIRE_OK(weir_dir_join(dir, "/pool", NULL, &contact, text(""), &other));
    REQUIRE_EQUAL(member_count(dir, "/pool"), 4);
    weir_dir_entry_release(entry);
    weir_dir_close(dir);

    dir = open_client(NULL, LONG_LEASE);
    REQUIRE_OK(weir_dir_remove(dir, "/pool"));
    weir_dir_close(dir);
}

static void a_killed_member_goes_and_its_name_is_free(void **state)
{
    (void)state;
    start();
    double lease = variant->notices_death ? LONG_LEASE : variant->short_lease;
    child_t member = spawn_actor((role_t){.lease = lease});
    weir_dir_t *dir = open_client(NULL, LONG_LEASE);
    REQUIRE_OK(weir_dir_create(dir, "/pool", text(""), NULL));
    uint64_t incarnation = strtoull(order(&member, "join /pool a"), NULL, 10);
    sightings_t seen = {0};
    weir_dir_watch_t *watch;
    REQUIRE_OK(weir_dir_watch(dir, "/pool", sight, &seen, &watch));
    AWAIT(seen.epoch >= incarnation);
    signal_child(&member, SIGKILL);
    AWAIT(seen.epoch > incarnation && seen.members == 0);
    REQUIRE(weir_dir_lease_incarnation(join(dir, "/pool", "a")) > incarnation + 1);
    weir_dir_close(dir);
}

static void a_lease_is_renewed_and_a_stopped_member_knows_it_has_lost_it(void **state)
{
    (void)state;
    start();
    child_t member = spawn_actor((role_t){.lease = variant->short_lease});
    weir_dir_t *dir = open_client(NULL, 3 * variant->short_lease);
    REQUIRE_OK(weir_dir_create(dir, "/pool", text(""), NULL));
    REQUIRE_OK(weir_dir_create(dir, "/steady", text(""), NULL));
    double began = seconds_now();
    weir_dir_lease_t *steady = join(dir, "/steady", "a");
    uint64_t incarnation = strtoull(order(&member, "join /pool a"), NULL, 10);
    signal_child(&member, SIGSTOP);
    tell_child(&member, "valid");
    AWAIT(member_count(dir, "/pool") == 0);
    signal_child(&member, SIGCONT);
    REQUIRE_TEXT(next_line(&member), "no");
    AWAIT(agrees(&member, "lost"));
    order(&member, "leave");
    REQUIRE(strtoull(order(&member, "join /pool a"), NULL, 10) > incarnation);

    AWAIT(seconds_now() - began > 3 * variant->short_lease && weir_dir_lease_valid(steady));
    REQUIRE_EQUAL(epoch_of(dir, "/steady"), weir_dir_lease_incarnation(steady));
    weir_dir_close(dir);
}

static void the_cache_follows_changes_and_answers_without_the_directory(void **state)
{
    (void)state;
    weir_dir_t *dir = start_and_open();
    weir_dir_t *other = open_client(NULL, LONG_LEASE);
    const weir_dir_entry_t *entry;
    REQUIRE_STATUS(weir_dir_lookup(dir, "/a", &entry), WEIR_NOT_FOUND);
    REQUIRE_OK(weir_dir_create(other, "/a", text("one"), NULL));
    REQUIRE_OK(weir_dir_lookup(dir, "/a", &entry));
    REQUIRE_OK(weir_dir_update(other, "/a", entry->epoch, text("two"), NULL));
    AWAIT((weir_dir_entry_release(entry), holds(entry = weir_dir_cached(dir, "/a"), "two")));
    REQUIRE_OK(weir_dir_update(dir, "/a", entry->epoch, text("three"), NULL));
    weir_dir_entry_release(entry);

    signal_child(&server, SIGSTOP);
    REQUIRE_OK(weir_dir_lookup(dir, "/a", &entry));
    REQUIRE(holds(entry, "three") && !weir_dir_cached(dir, "/b"));
    weir_dir_entry_release(entry);
    weir_dir_close(other);
    weir_dir_close(dir);
}

/* The names are such that neighbours in byte order are not all in one another's subtrees. */
static void each_watch_hears_of_its_own_path(void **state)
{
    (void)state;
    static const char *const paths[] = {"/a/b", "/a", "/a-b", "/a/b", "/ab", "/a/b/c", "/b"};
    sightings_t seen[COUNT_OF(paths)] = {0};
    weir_dir_watch_t *watches[COUNT_OF(paths)];
    weir_dir_t *dir = start_and_open();
    weir_dir_t *other = open_client(NULL, LONG_LEASE);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        REQUIRE_OK(weir_dir_watch(dir, paths[i], sight, &seen[i], &watches[i]));
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        AWAIT(seen[i].calls == 1);
    weir_dir_unwatch(watches[0]);
    for (size_t i = COUNT_OF(paths) - 1; i > 0; i--) {
        REQUIRE_OK(weir_dir_create(other, paths[i], text(""), NULL));
        uint64_t epoch = epoch_of(other, paths[i]);
        AWAIT(seen[i].epoch == epoch);
    }
    weir_dir_close(other);
    weir_dir_close(dir);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        REQUIRE_EQUAL(seen[i].calls, i == 0 ? 1 : 2);
}

typedef struct headcount {
    sightings_t seen;
    atomic_size_t members; /* in all the entries that it was given */
} headcount_t;

static void add_up(const weir_dir_entry_t *entry, void *context)
{
    headcount_t *tally = context;
    tally->members += entry ? entry->member_count : 0;
    sight(entry, &tally->seen);
}

static void a_large_entry_that_keeps_changing_is_fetched_at_a_bounded_rate(void **state)
{
    (void)state;
    enum { MEMBERS = 50, UPDATES = 40 };
    weir_dir_t *dir = start_and_open();
    weir_dir_t *other = open_client(NULL, LONG_LEASE);
    REQUIRE_OK(weir_dir_create(other, "/crowd", text(""), NULL));
    weir_contact_t contact = contact_for("a");
    weir_dir_lease_t *lease;
    for (int i = 0; i < MEMBERS; i++)
        REQUIRE_OK(weir_dir_join(other, "/crowd", NULL, &contact, text(""), &lease));
    headcount_t tally = {0};
    weir_dir_watch_t *watch;
    double began = seconds_now();
    REQUIRE_OK(weir_dir_watch(dir, "/crowd", add_up, &tally, &watch));
    uint64_t epoch = weir_dir_lease_incarnation(lease);
    for (int i = 0; i < UPDATES; i++) {
        const weir_dir_entry_t *entry;
        REQUIRE_OK(weir_dir_update(other, "/crowd", epoch, text(""), &entry));
        epoch = entry->epoch;
        weir_dir_entry_release(entry);
    }
    AWAIT(tally.seen.epoch == epoch);
    REQUIRE_EQUAL(tally.seen.members, MEMBERS);
    /* A slow machine only raises this limit. */
    size_t fetched = tally.members;
    REQUIRE_AT_MOST(fetched, 4 * MEMBERS + 1000 * (seconds_now() - began));
    weir_dir_close(other);
    AWAIT(tally.seen.members == 0);
    weir_dir_close(dir);
    REQUIRE(!tally.seen.disordered);
}

/* The wait that fetches of a million members would leave is made up. */
static void an_entry_that_has_shrunk_is_followed_as_a_small_one(void **state)
{
    (void)state;
    weir_dir_t *dir = start_and_open();
    weir_dir_t *other = open_client(NULL, LONG_LEASE);
    REQUIRE_OK(weir_dir_create(other, "/crowd", text(""), NULL));
    sightings_t seen = {0};
    weir_dir_watch_t *watch;
    REQUIRE_OK(weir_dir_watch(dir, "/crowd", sight, &seen, &watch));
    AWAIT(seen.calls > 0);
    pthread_mutex_lock(&dir->mutex);
    slot_t *slot = names_find(&dir->root->by_path, "/crowd");
    slot->paid_until = clock_now() + 4000;
    pthread_mutex_unlock(&dir->mutex);
    for (size_t members = 1; members <= 2; members++) {
        join(other, "/crowd", members == 1 ? "a" : "b");
        AWAIT(seen.members == members);
    }
    weir_dir_close(other);
    weir_dir_close(dir);
}

#define FETCH_TIME 0.01

static const weir_keeper_t *real_keeper;
static atomic_uint asks_for_news, fetches;

static weir_status_t count_and_ask(void *self, const weir_keeper_request_t *request, double timeout,
                                   weir_keeper_answer_t *answer)
{
    asks_for_news += request->verb == WEIR_KEEPER_CHANGES;
    if (request->verb == WEIR_KEEPER_FETCH) {
        fetches++;
        clock_sleep(FETCH_TIME);
    }
    return real_keeper->ask(self, request, timeout, answer);
}

/* For a handle that has no thread yet. Its fetches also become slow. */
static void count_requests(weir_dir_t *dir)
{
    static weir_keeper_t counting;
    real_keeper = dir->root->keeper.table;
    counting = *real_keeper;
    counting.ask = count_and_ask;
    dir->root->keeper.table = &counting;
    asks_for_news = fetches = 0;
}

static uint64_t touch(weir_dir_t *dir, const char *path)
{
    REQUIRE_OK(weir_dir_update(dir, path, epoch_of(dir, path), text(""), NULL));
    return epoch_of(dir, path);
}

/* The million members, and the wait that they would leave, are made up. */
static void a_cache_that_waits_to_fetch_asks_for_no_news(void **state)
{
    (void)state;
    weir_dir_t *dir = start_and_open();
    weir_dir_t *other = open_client(NULL, LONG_LEASE);
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_create(other, "/crowd", text(""), &entry));
    count_requests(dir);
    pthread_mutex_lock(&dir->mutex);
    REQUIRE_OK(cache_find(dir, "/crowd", &(const slot_t *){NULL}));
    slot_t *slot = names_find(&dir->root->by_path, "/crowd");
    ((weir_dir_entry_t *)entry)->member_count = 1000000;
    slot->entry = entry;
    slot->paid_until = clock_now() + 4000;
    pthread_mutex_unlock(&dir->mutex);
    for (int i = 0; i < 5; i++)
        touch(other, "/crowd");
    REQUIRE_EQUAL(asks_for_news, 0);

    /* Another path is followed at once, however long that one waits. */
    sightings_t seen = {0};
    weir_dir_watch_t *watch;
    REQUIRE_OK(weir_dir_create(other, "/few", text(""), NULL));
    REQUIRE_OK(weir_dir_watch(dir, "/few", sight, &seen, &watch));
    for (int i = 0; i < 3; i++) {
        uint64_t epoch = touch(other, "/few");
        AWAIT(seen.epoch == epoch);
    }
    REQUIRE(asks_for_news > 0);
    weir_dir_close(other);
    weir_dir_close(dir);
}

static void a_keeper_that_is_slow_is_asked_less_often(void **state)
{
    (void)state;
    enum { MEMBERS = 10, UPDATES = 4 };
    weir_dir_t *dir = start_and_open();
    weir_dir_t *other = open_client(NULL, LONG_LEASE);
    REQUIRE_OK(weir_dir_create(other, "/crowd", text(""), NULL));
    for (int i = 0; i < MEMBERS; i++)
        join(other, "/crowd", (char[]){(char)('a' + i), '\0'});
    count_requests(dir);
    sightings_t seen = {0};
    weir_dir_watch_t *watch;
    double began = seconds_now();
    REQUIRE_OK(weir_dir_watch(dir, "/crowd", sight, &seen, &watch));
    for (int i = 0; i < UPDATES; i++) {
        uint64_t epoch = touch(other, "/crowd");
        AWAIT(seen.epoch == epoch);
    }
    /* Each is followed by a rest of four times as long. A slow machine only raises this limit. */
    unsigned made = fetches;
    REQUIRE_AT_MOST(made, 1 + (seconds_now() - began) / (5 * FETCH_TIME));
    weir_dir_close(dir);
    weir_dir_close(other);
}

typedef struct counter {
    weir_dir_t *dir;
    weir_dir_watch_t *watch;
    pthread_t thread;
    int updates, strays;
} counter_t;

static void count_update(weir_status_t status, const weir_dir_entry_t *entry, void *context)
{
    counter_t *counter = context;
    counter->updates += status == WEIR_OK && entry;
    counter->strays += !pthread_equal(counter->thread, pthread_self());
}

static void lengthen(const weir_dir_entry_t *entry, void *context)
{
    counter_t *counter = context;
    counter->strays += !pthread_equal(counter->thread, pthread_self());
    if (entry->metadata.size == 4)
        weir_dir_unwatch(counter->watch);
    REQUIRE_OK(weir_dir_update_start(counter->dir, entry->path, entry->epoch,
                                     (weir_bytes_t){"xxxxxx", entry->metadata.size + 1},
                                     count_update, counter));
}

static bool has_five_updates(void *context)
{
    return ((counter_t *)context)->updates == 5;
}

static void callbacks_run_on_the_programs_loop_and_may_update(void **state)
{
    (void)state;
    start();
    weir_endpoint_options_t plain = WEIR_ENDPOINT_OPTIONS_INIT;
    plain.thread = plain.listening = false;
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    REQUIRE_OK(weir_endpoint_open(&options.endpoint, &plain));
    counter_t counter = {.thread = pthread_self()};
    REQUIRE_OK(weir_dir_open(&counter.dir, NULL, &options));
    REQUIRE_OK(weir_dir_create(counter.dir, "/a", text(""), NULL));
    REQUIRE_OK(weir_dir_watch(counter.dir, "/a", lengthen, &counter, &counter.watch));
    REQUIRE_OK(weir_endpoint_wait(options.endpoint, has_five_updates, &counter, PATIENCE));
    require_metadata(counter.dir, "/a", "xxxxx");
    REQUIRE_EQUAL(counter.strays, 0);
    weir_dir_close(counter.dir);
    weir_endpoint_close(options.endpoint, 0);
}

static void a_wait_ends_at_the_size_or_says_what_is_missing(void **state)
{
    (void)state;
    start();
    child_t first = spawn_actor((role_t){.lease = LONG_LEASE});
    child_t second = spawn_actor((role_t){.lease = LONG_LEASE});
    weir_dir_t *dir = open_client(NULL, LONG_LEASE);
    REQUIRE_STATUS(weir_dir_fetch(dir, "/pool", NULL), WEIR_NOT_FOUND);
    REQUIRE_ERROR(weir_dir_wait(dir, "/pool", 0, 0, NULL), WEIR_TIMEOUT, "no '/pool'");
    tell_child(&first, "create /pool");
    tell_child(&first, "join /pool a");
    REQUIRE_OK(weir_dir_wait(dir, "/pool", 1, WEIR_FOREVER, NULL));
    REQUIRE_ERROR(weir_dir_wait(dir, "/pool", 2, 0.05, NULL), WEIR_TIMEOUT, "1 of 2 members");
    tell_child(&second, "join /pool b");
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_wait(dir, "/pool", 2, PATIENCE, &entry));
    REQUIRE_EQUAL(entry->member_count, 2);
    weir_dir_entry_release(entry);
    weir_dir_close(dir);
}

static void a_subtree_is_delegated_and_taken_back(void **state)
{
    (void)state;
    weir_dir_t *dir = start_and_open();
    weir_dir_t *rack = open_host("rack", LONG_LEASE);
    sightings_t seen = {0};
    weir_dir_watch_t *watch;
    REQUIRE_OK(weir_dir_watch(dir, "/job/rack/pool", sight, &seen, &watch));
    AWAIT(seen.calls == 1);
    REQUIRE_OK(weir_dir_create(dir, "/job/rack-2", text(""), NULL));
    REQUIRE_ERROR(weir_dir_delegate(dir, "/job", "rack"), WEIR_BUSY, "remove what is");
    REQUIRE_STATUS(weir_dir_delegate(dir, "/", "rack"), WEIR_INVALID);
    REQUIRE_ERROR(weir_dir_delegate(dir, "/a", weir_dir_location(dir)), WEIR_INVALID, "itself");
    REQUIRE_OK(weir_dir_delegate(dir, "/job/rack", "rack"));
    REQUIRE_STATUS(weir_dir_delegate(dir, "/job", "rack"), WEIR_BUSY);

    REQUIRE_OK(weir_dir_create(dir, "/job/rack/pool", text("there"), NULL));
    require_metadata(rack, "/job/rack/pool", "there");
    join(rack, "/job/rack/pool", "a");
    weir_dir_lease_t *lease = join(dir, "/job/rack/pool", "b");
    AWAIT(seen.members == 2);
    require_listing(dir, "/job", "/job/rack:0> /job/rack-2:0 ");
    require_listing(dir, "/job/rack", "/job/rack/pool:2 ");

    REQUIRE_OK(weir_dir_delegate(rack, "/job/rack/circle", weir_dir_location(dir)));
    REQUIRE_ERROR(weir_dir_fetch(dir, "/job/rack/circle/x", NULL), WEIR_INVALID, "circle, or");
    REQUIRE_OK(weir_dir_delegate(dir, "/job/rack", NULL));
    REQUIRE_ERROR(weir_dir_delegate(dir, "/job/rack", NULL), WEIR_NOT_FOUND, "not delegated");
    AWAIT(seen.epoch == 0);
    REQUIRE_OK(weir_dir_leave(lease));
    REQUIRE_EQUAL(member_count(rack, "/job/rack/pool"), 1);
    weir_dir_close(dir);
    weir_dir_close(rack);
}

int run_conformance(const variant_t *chosen)
{
    variant = chosen;
    const struct CMUnitTest tests[] = {
        TEST(entries_are_created_once_and_updated_by_epoch),
        TEST(limits_are_reached_and_refused),
        TEST(a_listing_holds_a_subtree_in_order),
        TEST(members_join_and_leave),
        TEST(a_killed_member_goes_and_its_name_is_free),
        TEST(a_lease_is_renewed_and_a_stopped_member_knows_it_has_lost_it),
        TEST(the_cache_follows_changes_and_answers_without_the_directory),
        TEST(each_watch_hears_of_its_own_path),
        TEST(a_large_entry_that_keeps_changing_is_fetched_at_a_bounded_rate),
        TEST(an_entry_that_has_shrunk_is_followed_as_a_small_one),
        TEST(a_cache_that_waits_to_fetch_asks_for_no_news),
        TEST(a_keeper_that_is_slow_is_asked_less_often),
        TEST(callbacks_run_on_the_programs_loop_and_may_update),
        TEST(a_wait_ends_at_the_size_or_says_what_is_missing),
        TEST(a_subtree_is_delegated_and_taken_back),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
