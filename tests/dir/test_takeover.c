/* A state folder's hosts die, stop and hand over. */
#include <sys/stat.h>

#include "dir/cast.h"
#include "dir/folder/term.h"

#define SHORT_LEASE 0.5

static atomic_uint searches;

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
__typeof__(term_latest) __real_term_latest, __wrap_term_latest;

weir_status_t __wrap_term_latest(const char *folder, const char *kind, uint64_t *number)
{
    searches++;
    return __real_term_latest(folder, kind, number);
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

static child_t spawn_host(double lease)
{
    child_t host = spawn_actor((role_t){"state", lease, .host = true});
    order(&host, "open");
    return host;
}

static void a_client_without_a_host_says_so(void **state)
{
    (void)state;
    child_t host = spawn_actor((role_t){".weir", LONG_LEASE, .host = true});
    unsetenv("WEIR_DIRECTORY");
    weir_dir_t *dir = open_client(NULL, LONG_LEASE);
    REQUIRE_ERROR(weir_dir_fetch(dir, "/a", NULL), WEIR_PEER_LOST, "no `weir serve` is running");
    REQUIRE(strstr(weir_last_error(), "/.weir;") && entries_in(".") == 0);
    REQUIRE_ERROR(weir_dir_wait(dir, "/a", 0, 0, NULL), WEIR_TIMEOUT, "no `weir serve`");
    tell_child(&host, "create /a");
    REQUIRE_OK(weir_dir_wait(dir, "/a", 0, PATIENCE, NULL));
    weir_dir_close(dir);

    signal_child(&host, SIGKILL);
    dir = open_client(NULL, LONG_LEASE);
    REQUIRE_ERROR(weir_dir_fetch(dir, "/a", NULL), WEIR_PEER_LOST, "no `weir serve` is running");
    weir_dir_close(dir);
}

/* The leases are so long that only noticing the death can pass this. */
static void a_killed_host_is_replaced_at_once_and_goes_as_a_member(void **state)
{
    (void)state;
    child_t first = spawn_host(LONG_LEASE);
    child_t second = spawn_host(LONG_LEASE);
    REQUIRE(agrees(&first, "hosting") && !agrees(&second, "hosting"));
    order(&first, "create /pool");
    order(&first, "join /pool first");
    uint64_t incarnation = strtoull(order(&second, "join /pool second"), NULL, 10);
    weir_dir_t *dir = open_client("state", LONG_LEASE);
    sightings_t seen = {0};
    weir_dir_watch_t *watch;
    REQUIRE_OK(weir_dir_watch(dir, "/pool", sight, &seen, &watch));
    AWAIT(seen.members == 2);

    signal_child(&first, SIGKILL);
    AWAIT(seen.members == 1);
    const weir_dir_entry_t *entry = weir_dir_cached(dir, "/pool");
    REQUIRE(holds(entry, "/pool") && entry->members[0]->incarnation == incarnation);
    weir_dir_entry_release(entry);
    AWAIT(agrees(&second, "hosting"));
    REQUIRE(agrees(&second, "valid") && !seen.disordered);
    AWAIT(entries_in("state") == 3); /* on a shared file system, a listing may be stale */
    weir_dir_close(dir);
}

static void a_closing_host_hands_over(void **state)
{
    (void)state;
    child_t first = spawn_host(LONG_LEASE);
    child_t second = spawn_host(LONG_LEASE);
    order(&second, "create /a");
    order(&first, "close");
    join_child(&first);
    REQUIRE_TEXT(order(&second, "create /a"), "WEIR_BUSY");
    AWAIT(agrees(&second, "hosting"));
}

static void a_resumed_host_answers_nothing_from_its_old_term(void **state)
{
    (void)state;
    child_t first = spawn_host(SHORT_LEASE);
    child_t client = spawn_actor((role_t){"state", .lease = LONG_LEASE});
    order(&client, "create /before");
    signal_child(&first, SIGSTOP);
    signal_child(&client, SIGSTOP);
    weir_dir_t *dir = open_host("state", LONG_LEASE);
    AWAIT(weir_dir_hosting(dir));
    REQUIRE_OK(weir_dir_create(dir, "/taken", text("new"), NULL));

    /* The client still has its connection to the old host, to which /taken is free. */
    tell_child(&client, "create /taken");
    signal_child(&client, SIGCONT);
    signal_child(&first, SIGCONT);
    REQUIRE_TEXT(next_line(&client), "WEIR_BUSY");
    AWAIT(!agrees(&first, "hosting"));
    require_metadata(dir, "/before", "/before");
    weir_dir_close(dir);
    REQUIRE_TEXT(order(&client, "create /taken"), "WEIR_BUSY");
    AWAIT(agrees(&first, "hosting"));
}

/* The host's next renewal is minutes away, so only its check before each answer can tell it. */
static void a_host_finds_that_it_is_deposed_before_it_answers(void **state)
{
    (void)state;
    for (int writing = 0; writing < 2; writing++) {
        enter_subfolder();
        weir_dir_t *host = open_host("state", LONG_LEASE);
        weir_dir_t *dir = open_client("state", LONG_LEASE);
        REQUIRE_OK(weir_dir_create(dir, "/a", text(""), NULL));
        REQUIRE_OK(term_claim(&(term_t){"state", 2, .lease = LONG_LEASE}));
        weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
        options.timeout = 0.3;
        weir_dir_close(dir);
        REQUIRE_OK(weir_dir_open(&dir, "state", &options));
        while (weir_dir_hosting(host)) {
            weir_status_t status =
                writing ? weir_dir_remove(dir, "/a") : weir_dir_fetch(dir, "/a", NULL);
            REQUIRE(status == WEIR_PEER_LOST || status == WEIR_TIMEOUT);
        }
        weir_dir_close(dir);
        weir_dir_close(host);
    }
}

static void a_term_is_claimed_once_even_after_its_file_is_gone(void **state)
{
    (void)state;
    REQUIRE(mkdir("state", 0700) == 0);
    term_t first = {"state", 1, .lease = 1};
    term_t second = {"state", 2, .lease = 1};
    term_t late = first;
    REQUIRE_OK(term_claim(&first));
    REQUIRE_STATUS(term_claim(&late), WEIR_BUSY);
    REQUIRE_OK(term_renew(&first));
    REQUIRE_OK(term_claim(&second));
    REQUIRE_STATUS(term_claim(&late), WEIR_BUSY);
    REQUIRE_ERROR(term_renew(&first), WEIR_BUSY, "taken over");
    REQUIRE_OK(term_check(&second));
}

static void members_outlast_a_host_that_was_stopped_past_their_leases(void **state)
{
    (void)state;
    child_t host = spawn_host(LONG_LEASE);
    child_t member = spawn_actor((role_t){"state", .lease = 2 * SHORT_LEASE});
    order(&member, "create /pool");
    order(&member, "join /pool a");
    signal_child(&host, SIGSTOP);
    AWAIT(!agrees(&member, "valid"));
    double lapsed = seconds_now();
    AWAIT(seconds_now() > lapsed + SHORT_LEASE);
    signal_child(&host, SIGCONT);
    AWAIT(agrees(&member, "valid"));
}

/* The host is given a second to answer. A slow machine only makes the searches fewer. */
static void a_client_searches_ever_less_often_for_a_silent_hosts_successor(void **state)
{
    (void)state;
    child_t host = spawn_host(LONG_LEASE);
    weir_dir_t *dir = open_client("state", LONG_LEASE);
    REQUIRE_OK(weir_dir_create(dir, "/pool", text(""), NULL));
    signal_child(&host, SIGSTOP);
    searches = 0;
    REQUIRE_ERROR(weir_dir_wait(dir, "/pool", 0, 0, NULL), WEIR_TIMEOUT, "does not answer");
    REQUIRE_AT_MOST(searches, 2);
    weir_dir_close(dir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_client_without_a_host_says_so),
        TEST(a_killed_host_is_replaced_at_once_and_goes_as_a_member),
        TEST(a_closing_host_hands_over),
        TEST(a_resumed_host_answers_nothing_from_its_old_term),
        TEST(a_host_finds_that_it_is_deposed_before_it_answers),
        TEST(a_term_is_claimed_once_even_after_its_file_is_gone),
        TEST(members_outlast_a_host_that_was_stopped_past_their_leases),
        TEST(a_client_searches_ever_less_often_for_a_silent_hosts_successor),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
