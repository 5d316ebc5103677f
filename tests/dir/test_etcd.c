/* What is particular to etcd: its location, its servers, proxies and TLS. */
#include <arpa/inet.h>
#include <poll.h>

#include "dir/cast.h"
#include "support/etcd.h"

/* A socket on loopback. Unless it listens, connections to its port are refused. */
static int hold_port(bool listening, int *port)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0);
    REQUIRE(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    REQUIRE(!listening || listen(fd, 8) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

static void a_wrong_location_is_refused_at_once(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"etcd://127.0.0.1", "HOST:PORT"},          {"etcd://127.0.0.1:70000", "HOST:PORT"},
        {"etcd://me@127.0.0.1:1", "HOST:PORT"},     {"etcd:127.0.0.1:1", "etcd://HOST:PORT"},
        {"etcd://127.0.0.1:1?prefx=a", "prefix"},   {"etcd://127.0.0.1:1?cert=a", "needs ca="},
        {"etcd://127.0.0.1:1?ca=no.pem", "no.pem"}, {"zk://127.0.0.1:1", "no kind of directory"}};
    weir_dir_t *dir;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        REQUIRE_ERROR(weir_dir_open(&dir, cases[i][0], NULL), WEIR_INVALID, cases[i][1]);
}

static void use_etcd_behind_a_proxy(void *argument)
{
    const etcd_t *etcd = argument;
    int port;
    struct pollfd proxy = {hold_port(true, &port), POLLIN, 0};
    char url[40];
    snprintf(url, sizeof url, "http://127.0.0.1:%d", port);
    const char *names[] = {"http_proxy", "https_proxy", "all_proxy", "HTTPS_PROXY", "ALL_PROXY"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        setenv(names[i], url, 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    weir_dir_t *dir = open_client(etcd->location, LONG_LEASE);
    REQUIRE_OK(weir_dir_create(dir, "/a", text("direct"), NULL));
    weir_dir_close(dir);
    REQUIRE_EQUAL(poll(&proxy, 1, 0), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE_TEXT(getenv(names[i]), url);
}

static void no_proxy_is_used_and_the_program_keeps_its_own(void **state)
{
    (void)state;
    etcd_t etcd = {0};
    etcd_start(&etcd);
    child_t client = spawn(use_etcd_behind_a_proxy, &etcd);
    join_child(&client);
}

static void servers_are_tried_in_turn_and_prefixes_are_apart(void **state)
{
    (void)state;
    etcd_t etcd = {0};
    etcd_start(&etcd);
    int port;
    int refusing = hold_port(false, &port);
    char location[128];
    snprintf(location, sizeof location, " ETCD://127.0.0.1:%d, 127.0.0.1:%d/?prefix=/other\r\n",
             port, etcd.port);
    weir_dir_t *other = open_client(location, LONG_LEASE);
    weir_dir_t *dir = open_client(etcd.location, LONG_LEASE);
    REQUIRE_OK(weir_dir_create(other, "/a", text("other"), NULL));
    REQUIRE_OK(weir_dir_create(dir, "/a", text("plain"), NULL));
    require_metadata(other, "/a", "other");
    weir_dir_close(dir);
    weir_dir_close(other);
    close(refusing);
}

static void a_watch_and_a_member_outlive_a_restart_of_etcd(void **state)
{
    (void)state;
    etcd_t etcd = {0};
    etcd_start(&etcd);
    child_t member = spawn_actor((role_t){etcd.location, .lease = LONG_LEASE});
    order(&member, "create /pool");
    order(&member, "join /pool a");
    weir_dir_t *dir = open_client(etcd.location, LONG_LEASE);
    sightings_t seen = {0};
    weir_dir_watch_t *watch;
    REQUIRE_OK(weir_dir_watch(dir, "/pool", sight, &seen, &watch));
    AWAIT(seen.members == 1);
    signal_child(&etcd.process, SIGKILL);
    REQUIRE_ERROR(weir_dir_fetch(dir, "/pool", NULL), WEIR_PEER_LOST, "cannot reach etcd");
    etcd_start(&etcd);
    REQUIRE_EQUAL(member_count(dir, "/pool"), 1);
    order(&member, "leave");
    AWAIT(seen.members == 0);
    REQUIRE(!seen.disordered);
    weir_dir_close(dir);
}

static void run_openssl(void *name)
{
    char key[32], certificate[32];
    snprintf(key, sizeof key, "%s.key", (char *)name);
    snprintf(certificate, sizeof certificate, "%s.pem", (char *)name);
    REQUIRE(freopen("openssl.log", "a", stderr));
    execlp("openssl", "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
           "ec_paramgen_curve:P-256", "-nodes", "-subj", "/O=Weir", "-addext",
           "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate, NULL);
    fail_msg("cannot run openssl");
}

static weir_status_t create_with(const etcd_t *etcd, const char *options)
{
    char location[160];
    snprintf(location, sizeof location, "%s?%s", etcd->location, options);
    weir_dir_t *dir = open_client(location, LONG_LEASE);
    weir_status_t status = weir_dir_create(dir, "/a", text(""), NULL);
    weir_dir_close(dir);
    return status;
}

static void tls_checks_the_server_and_shows_a_certificate(void **state)
{
    (void)state;
    child_t makers[] = {spawn(run_openssl, "site"), spawn(run_openssl, "stranger")};
    join_children(makers, 2);
    etcd_t etcd = {.certificate = "site.pem", .key = "site.key"};
    etcd_start(&etcd);
    REQUIRE_OK(create_with(&etcd, "ca=site.pem&cert=site.pem&key=site.key"));
    REQUIRE_ERROR(create_with(&etcd, "ca=stranger.pem"), WEIR_DENIED, "check ca=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wrong_location_is_refused_at_once),
        TEST(no_proxy_is_used_and_the_program_keeps_its_own),
        TEST(servers_are_tried_in_turn_and_prefixes_are_apart),
        TEST(a_watch_and_a_member_outlive_a_restart_of_etcd),
        TEST(tls_checks_the_server_and_shows_a_certificate),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
