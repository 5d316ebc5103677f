/* A session's file, and the charters that come from it. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/checks.h"

#include "overlay/setup/setup.h"

#define HEAD "[session]\nname = s\n"
#define HERE "[domain d]\nhosts = localhost\n"
#define DIGITS "000102030405060708090a0b0c0d0e0f101112131415161718191A1B1C1D1E1F"

/* Every key, as a person might save it. */
static const char everything[] =
    "\xEF\xBB\xBF; two clusters\r\n"
    "[ Domain  \"east\" ]\r\n"
    "  Hosts = me@login, n[1-2],\r\n"
    "          n[3-4], N1, ::2   # the last on IPv6\r\n"
    "fanout: 2\r\n"
    "launcher = SRUN\r\n"
    "launcher_command = ./srun --comment=\"it's a\\#1\" '' a\\ b\r\n"
    "program = weir\r\ntransport = TCP\r\nlisten = ib0\r\nring_listen = eth0\r\n"
    "port = 7000\r\nheirs = 2\r\nfilters = a.so, \"/b c.so\",\r\n"
    "send_threads = 2\r\nreceive_threads = 3\r\nfilter_threads = 4\r\n"
    "tls_certificate = e.pem\r\ntls_key = /e.key\r\ntls_name = a|b\r\n"
    "\r\n[SESSION]\r\n"
    "name = 'Run-1'\r\nstate = ./state\r\nsecret = ../secret\r\ngroup = staff\r\n"
    "timeout = 2 min\r\ngrace = 0\r\nlaunching = No\r\nstore = 1 MiB\r\n"
    "directory = etcd://h:1\r\ntls_ca = ca.pem\r\n"
    "[domain west]\r\nhosts = login, w\r\nport = 7000\r\ntls_certificate = w.pem";

static weir_status_t read_text(const char *text, setup_t *setup)
{
    write_text_file("s.ini", text);
    return setup_read("s.ini", setup);
}

static void read_everything(setup_t *setup)
{
    write_text_file("secret", DIGITS "\r\n");
    REQUIRE(chmod("secret", 0640) == 0 && mkdir("etc", 0700) == 0);
    write_text_file("etc/s.ini", everything);
    REQUIRE_OK(setup_read("etc/s.ini", setup));
}

static void require_beside_file(const char *path, const char *name)
{
    char here[PATH_MAX], expected[2 * PATH_MAX];
    REQUIRE(getcwd(here, sizeof here));
    snprintf(expected, sizeof expected, "%s/etc/%s", here, name);
    REQUIRE_TEXT(path, expected);
}

static void require_everything(const session_settings_t *session, const domain_settings_t *domain)
{
    const char *const texts[][2] = {
        {session->name, "Run-1"},
        {session->group, "staff"},
        {session->directory, "etcd://h:1"},
        {domain->name, "east"},
        {domain->launcher, "srun"},
        {domain->launcher_command[1], "--comment=it's a#1"},
        {domain->launcher_command[2], ""},
        {domain->launcher_command[3], "a b"},
        {domain->program, "weir"},
        {domain->transport, "tcp"},
        {domain->listen, "ib0"},
        {domain->ring_listen, "eth0"},
        {domain->filters[1], "/b c.so"},
        {domain->tls_key, "/e.key"},
        {domain->tls_name, "a|b"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        REQUIRE_TEXT(texts[i][0], texts[i][1]);
    require_beside_file(session->state, "state");
    require_beside_file(session->secret, "../secret");
    require_beside_file(session->tls_ca, "ca.pem");
    require_beside_file(domain->launcher_command[0], "srun");
    require_beside_file(domain->filters[0], "a.so");
    require_beside_file(domain->tls_certificate, "e.pem");
    REQUIRE(!domain->launcher_command[4] && !domain->filters[2]);
    REQUIRE(session->timeout == 120 && session->grace == 0 && !session->launching);
    REQUIRE(session->store == MIB && domain->port == 7000 && domain->heirs == 2);
    REQUIRE(domain->send_threads == 2 && domain->receive_threads == 3 &&
            domain->filter_threads == 4);
}

static void every_key_takes_effect(void **state)
{
    (void)state;
    setup_t setup;
    read_everything(&setup);
    const domain_t *east = setup.domains.items, *west = east + 1;
    require_everything(&setup.session, &east->settings);
    const place_t places[] = {{"me@login", 0, 4, 6, 7000}, {"n1", 1, 5, 2, 7000},
                              {"n3", 3, 0, 0, 7000},       {"n4", 4, 1, 0, 7000},
                              {"n2", 2, 6, 2, 7000},       {"N1", 5, 2, 0, 7004},
                              {"::2", 6, 3, 0, 7000}};
    REQUIRE_EQUAL(east->places.count, COUNT_OF(places));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const place_t *got = &east->places.items[i];
        REQUIRE_TEXT(got->host, places[i].host);
        REQUIRE(got->order == places[i].order && got->rank == places[i].rank);
        REQUIRE(got->descendants == places[i].descendants && got->port == places[i].port);
    }
    REQUIRE_TEXT(west->settings.launcher, "ssh");
    REQUIRE(west->places.items[0].port == 7004 && west->places.items[1].port == 7000);

    weir_buffer_t graph = {0};
    setup_print_dot(&setup, &graph);
    weir_buffer_u8(&graph, 0);
    REQUIRE(strstr((char *)graph.data, "\"west/0\" -> \"east/0\" [style=dashed"));
    weir_buffer_free(&graph);
    setup_free(&setup);
}

static void keys_have_their_defaults(void **state)
{
    (void)state;
    char host[256] = "", text[512];
    gethostname(host, sizeof host - 1);
    snprintf(text, sizeof text, HEAD "[domain d]\nhosts = localhost*2, 127.0.0.2, %s", host);
    setup_t setups[2];
    REQUIRE_OK(read_text(text, &setups[0]));
    REQUIRE_OK(setup_local("s", 3, 32, &setups[1]));
    charter_t charters[2];
    for (size_t i = 0; i < 2; i++) {
        REQUIRE_OK(setup_charter(&setups[i], 0, 1, &charters[i]));
        const session_settings_t *session = &charters[i].session;
        const domain_settings_t *domain = &charters[i].domain;
        REQUIRE(session->timeout == 10 && session->grace == 0.5 && session->launching);
        REQUIRE(!session->store && !session->state && !domain->port && domain->heirs == 8);
        REQUIRE(!domain->send_threads && domain->receive_threads == 1 && !domain->filter_threads);
        REQUIRE_TEXT(domain->launcher, "local");
        REQUIRE(charters[i].daemon_count == 4 && charters[i].places.count == 1);
        REQUIRE_EQUAL(charters[i].lineage.count + charters[i].heirs.count, 0);
    }
    REQUIRE(memcmp(&charters[0].secret, &charters[1].secret, sizeof(weir_secret_t)) != 0);
    for (size_t i = 0; i < 2; i++) {
        charter_free(&charters[i]);
        setup_free(&setups[i]);
    }
}

static void require_refusal(const char *text, weir_status_t status, const char *message)
{
    setup_t setup;
    REQUIRE_ERROR(read_text(text, &setup), status, message);
    setup_free(&setup);
}

static void mistakes_are_refused_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no [session]"},
        {HEAD, "no [domain NAME]"},
        {"name = s", ":1: 'name' stands above"},
        {"[session]\n" HERE, ":1: [session] needs a name"},
        {"[session]\nname = ../x", ":2: the name '../x'"},
        {"[session]\nname =", ":2: name has no value"},
        {HEAD "[domian d]", ":3: [domian d] is unknown"},
        {HEAD "[domain]", ":3: a domain needs a name"},
        {HEAD "[domain e]\n" HERE, ":3: [domain e] needs hosts"},
        {HEAD HERE "[domain D]", ":5: this section began in line 3"},
        {HEAD "NAME = t", ":3: name was set in line 2"},
        {HEAD "timout = 1", ":3: 'timout' is unknown; the nearest key is 'timeout'"},
        {HEAD HERE "fan_out = 1", ":5: 'fan_out' is unknown; the nearest key is 'fanout'"},
        {HEAD "port = 1", ":3: 'port' belongs under [domain NAME]"},
        {HEAD "timeout = never", ":3: timeout must be from"},
        {HEAD "state = ~/x", ":3: the ~ in"},
        {HEAD "group = staff\n" HERE, ":3: group would let"},
        {HEAD HERE "fanout = 4x", ":5: fanout='4x'"},
        {HEAD HERE "fanout = 4, 0", ":5: fanout="},
        {HEAD HERE "topology = t.dot", ":4: hosts cannot stand beside topology"},
        {HEAD "[domain d]\nhosts = a, -oX", ":4: '-oX' is not a host name"},
        {HEAD "[domain d]\nhosts = n[2-1]", ":4: hosts 'n[2-1]'"},
        {HEAD "[domain d]\nhosts = ,", ":4: a domain has from 1"},
        {HEAD HERE "launcher = rsh", ":5: 'rsh' is not a launcher"},
        {HEAD HERE "launcher_command = ssh -4", ":5: set launcher too"},
        {HEAD HERE "launcher_command = ssh 'a", ":5: a ' is not closed"},
        {HEAD HERE "transport = tpc", ":5: the transport 'tpc' is unknown; the nearest is 'tcp'"},
        {HEAD HERE "transport = shm\nport = 9", ":5: shm has no ports"},
        {HEAD HERE "heirs = 33", ":5: heirs must be from 1 to 32"},
        {HEAD HERE "port = 65535", "run past 65535"},
        {HEAD HERE "port = 9\n[domain e]\nhosts = ::1\nport = 8", "'d' and 'e' overlap"},
        {HEAD HERE "tls_key = k", ":5: tls_key needs tls_ca"},
        {HEAD "tls_ca = c\n" HERE, ":4: with tls_ca, [domain d] needs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        require_refusal(cases[i][0], WEIR_INVALID, cases[i][1]);
    require_refusal(HEAD HERE "filters = no.so", WEIR_NOT_FOUND, ":5: filters: cannot read");
    require_refusal(HEAD "[domain d]\ntopology = no.dot", WEIR_NOT_FOUND, "no.dot");

    char many[2048] = HEAD;
    for (int i = 0; i <= MOST_DOMAINS; i++)
        sprintf(many + strlen(many), "[domain d%d]\n", i);
    require_refusal(many, WEIR_INVALID, ":67: a session has at most 64 domains");
}

static void the_secret_must_be_private_and_whole(void **state)
{
    (void)state;
    const char *alone = HEAD "secret = key\n" HERE;
    const char *shared = HEAD "secret = key\ngroup = g\nlaunching = off\n" HERE;
    require_refusal(alone, WEIR_NOT_FOUND, ":3: cannot open the secret");
    write_text_file("key", DIGITS "0");
    REQUIRE(chmod("key", 0640) == 0);
    require_refusal(alone, WEIR_DENIED, "mode 0640");
    require_refusal(shared, WEIR_INVALID, "64 hexadecimal digits");
    REQUIRE(chmod("key", 0660) == 0);
    require_refusal(shared, WEIR_DENIED, "chmod 640");
    REQUIRE(chmod("key", 0604) == 0);
    require_refusal(shared, WEIR_DENIED, "mode 0604");
}

static void require_known(const acquaintance_t *other, uint32_t domain, uint32_t order,
                          const char *address, const char *ring_address)
{
    REQUIRE(other->domain == domain && other->order == order);
    REQUIRE_TEXT(other->address, address);
    REQUIRE_TEXT(other->ring_address, ring_address);
}

static void a_charter_reaches_a_child_whole(void **state)
{
    (void)state;
    setup_t setup;
    charter_t parent, child;
    weir_buffer_t bytes = {0};
    read_everything(&setup);
    REQUIRE_OK(setup_charter(&setup, 0, 6, &child));
    REQUIRE_EQUAL(child.lineage.count, 2);
    require_known(&child.lineage.items[0], 0, 2, "tcp=n2:7000", "");
    charter_free(&child);
    REQUIRE_OK(setup_charter(&setup, 0, 1, &parent));
    charter_encode_child(&parent, 2, &(acquaintance_t){0, 1, "near", "far"}, &bytes);
    charter_free(&parent);
    setup_free(&setup);
    REQUIRE_OK(charter_decode(buffer_contents(&bytes), &child));
    weir_buffer_free(&bytes);

    require_everything(&child.session, &child.domain);
    for (size_t i = 0; i < sizeof child.secret; i++)
        REQUIRE_EQUAL(child.secret.bytes[i], i);
    REQUIRE(child.domain_count == 2 && child.daemon_count == 9 && child.places.count == 1);
    REQUIRE_TEXT(child.domain_names[1], "west");
    REQUIRE_TEXT(child.places.items->host, "n4");
    REQUIRE(child.places.items->order == 4 && child.places.items->rank == 1);
    REQUIRE(child.lineage.count == 2 && child.heirs.count == 3);
    require_known(&child.lineage.items[0], 0, 1, "near", "far");
    require_known(&child.lineage.items[1], 0, 0, "tcp=login:7000", "tcp=login:7001");
    require_known(&child.heirs.items[1], 1, 0, "tcp=login:7004", "tcp=login:7005");
    charter_free(&child);
}

/* One that is taken must be safe to walk, and encode again. */
static weir_status_t try_charter(weir_bytes_t bytes)
{
    charter_t charter;
    weir_status_t status = charter_decode(bytes, &charter);
    for (size_t i = 0; status == WEIR_OK && i < charter.places.count; i++) {
        REQUIRE(i + charter.places.items[i].descendants < charter.places.count);
        REQUIRE(charter.domain_index < charter.domain_count && charter.domain.heirs <= MOST_HEIRS);
        weir_buffer_t again = {0};
        charter_t child;
        charter_encode_child(&charter, i, NULL, &again);
        REQUIRE_OK(charter_decode(buffer_contents(&again), &child));
        charter_free(&child);
        weir_buffer_free(&again);
    }
    charter_free(&charter);
    return status;
}

static void a_damaged_charter_is_refused_or_sound(void **state)
{
    (void)state;
    setup_t setup;
    charter_t charter;
    weir_buffer_t bytes = {0};
    read_everything(&setup);
    REQUIRE_OK(setup_charter(&setup, 0, 0, &charter));
    charter_encode(&charter, &bytes);
    REQUIRE_OK(try_charter(buffer_contents(&bytes)));
    for (size_t i = 0; i < bytes.size; i++) {
        REQUIRE_STATUS(try_charter((weir_bytes_t){bytes.data, i}), WEIR_CORRUPT);
        for (unsigned bit = 1; bit < 256; bit *= 2) {
            bytes.data[i] ^= bit;
            try_charter(buffer_contents(&bytes));
            bytes.data[i] ^= bit;
        }
    }
    bytes.data[8] = 2;
    REQUIRE_ERROR(try_charter(buffer_contents(&bytes)), WEIR_UNSUPPORTED, "version 2");
    weir_buffer_free(&bytes);
    charter_free(&charter);
    setup_free(&setup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_key_takes_effect),
        TEST(keys_have_their_defaults),
        TEST(mistakes_are_refused_with_their_line),
        TEST(the_secret_must_be_private_and_whole),
        TEST(a_charter_reaches_a_child_whole),
        TEST(a_damaged_charter_is_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
