/* Contact files, and the options of an endpoint. */
#include <grp.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pair.h"

#define ADDRESS "id=8c1f03a9d2e47b55;place=3e0b6a7719c4d2f1;host=node17;tcp=127.0.0.1:40213"
#define SECRET "000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F"
#define CHECKSUM "ddce7b5df1b203ae"

static const char version_1[] =
    "weir-contact 1\naddress " ADDRESS "\nsecret " SECRET "\nchecksum " CHECKSUM "\n";

static weir_status_t read_text(const char *text)
{
    weir_contact_t contact;
    write_text_file(CONTACT, text);
    weir_status_t status = weir_contact_read(CONTACT, &contact);
    if (status != WEIR_OK)
        return status;
    REQUIRE_TEXT(contact.address, ADDRESS);
    for (int i = 0; i < 32; i++)
        REQUIRE_EQUAL(contact.secret.bytes[i], i);
    return WEIR_OK;
}

static mode_t mode_of(const char *path)
{
    struct stat file;
    REQUIRE(stat(path, &file) == 0);
    return file.st_mode & 0777;
}

static void a_contact_file_is_private_and_leads_to_its_endpoint(void **state)
{
    (void)state;
    weir_endpoint_t *endpoint = open_endpoint(NULL);
    write_text_file(CONTACT, "an older, readable file");
    REQUIRE_OK(weir_contact_publish(endpoint, CONTACT));
    REQUIRE_EQUAL(mode_of(CONTACT), 0600);
    REQUIRE_EQUAL(entries_in("."), 1);
    REQUIRE_TEXT(weir_connection_transport(connect_to_contact(endpoint)), "shm");
    REQUIRE_ERROR(weir_contact_publish(endpoint, "absent/x"), WEIR_NOT_FOUND, "absent/x");
    weir_endpoint_close(endpoint, 0);
}

static void a_group_may_be_let_in(void **state)
{
    (void)state;
    const struct group *own = getgrgid(getegid());
    if (!own) {
        skip_without("a group with a name");
        return;
    }
    weir_endpoint_options_t options = test_options();
    options.contact_group = own->gr_name;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    REQUIRE_OK(weir_contact_publish(endpoint, CONTACT));
    REQUIRE_EQUAL(mode_of(CONTACT), 0640);
    weir_endpoint_close(endpoint, 0);
}

static void an_endpoint_withdraws_only_its_own_file(void **state)
{
    (void)state;
    weir_endpoint_t *earlier = open_endpoint(NULL);
    weir_endpoint_t *later = open_endpoint(NULL);
    REQUIRE_OK(weir_contact_publish(earlier, CONTACT));
    REQUIRE_OK(weir_contact_publish(later, CONTACT));
    weir_contact_withdraw(earlier, CONTACT);
    REQUIRE_EQUAL(entries_in("."), 1);
    weir_contact_withdraw(later, CONTACT);
    weir_contact_t contact;
    REQUIRE_STATUS(weir_contact_read(CONTACT, &contact), WEIR_NOT_FOUND);
    weir_endpoint_close(earlier, 0);
    weir_endpoint_close(later, 0);
}

static void version_1_reads_also_after_an_editor_has_saved_it(void **state)
{
    (void)state;
    REQUIRE_OK(read_text(version_1));
    REQUIRE_OK(read_text("\xef\xbb\xbf\r\nweir-contact 1 \r\n\r\naddress " ADDRESS
                         " \r\nsecret " SECRET "\r\nchecksum " CHECKSUM));
}

static void a_file_that_is_cut_or_changed_gives_nothing_wrong(void **state)
{
    (void)state;
    char text[sizeof version_1];
    for (size_t i = 0; i + 2 < sizeof version_1; i++) {
        memcpy(text, version_1, sizeof text);
        text[i] = '\0';
        REQUIRE_STATUS(read_text(text), WEIR_NOT_FOUND);
        text[i] = '~';
        REQUIRE(read_text(text) != WEIR_OK);
    }
    REQUIRE_ERROR(read_text("weir-contact 2\n"), WEIR_UNSUPPORTED, "upgrade Weir");
    REQUIRE_ERROR(read_text("[fields]\n"), WEIR_CORRUPT, "not a Weir contact file");
}

#define REQUIRE_REFUSED(field, value, status, text)                                                \
    do {                                                                                           \
        weir_endpoint_options_t options = test_options();                                          \
        options.field = value;                                                                     \
        weir_endpoint_t *endpoint;                                                                 \
        REQUIRE_ERROR(weir_endpoint_open(&endpoint, &options), status, text);                      \
        REQUIRE(!endpoint);                                                                        \
    } while (0)

static void options_that_cannot_take_effect_are_refused(void **state)
{
    (void)state;
    int descriptors = open_descriptor_count();
    REQUIRE_REFUSED(transport, "pigeon", WEIR_UNSUPPORTED, "pigeon");
    REQUIRE_REFUSED(timeout, 0, WEIR_INVALID, "timeout");
    REQUIRE_REFUSED(timeout, NAN, WEIR_INVALID, "timeout");
    REQUIRE_REFUSED(port_first, 5000, WEIR_INVALID, "not a range");
    REQUIRE_REFUSED(message_limit, (size_t)3 << 30, WEIR_INVALID, "2 GiB");
    REQUIRE_REFUSED(backlog_limit, 0, WEIR_INVALID, "backlog_limit");
    REQUIRE_REFUSED(screen, true, WEIR_INVALID, "on_event");
    REQUIRE_REFUSED(contact_group, "no-such-group", WEIR_INVALID, "no-such-group");
    REQUIRE_EQUAL(open_descriptor_count(), descriptors);
}

static void an_endpoint_that_only_dials_has_no_address(void **state)
{
    (void)state;
    weir_endpoint_options_t options = test_options();
    options.listening = false;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    REQUIRE_TEXT(weir_endpoint_address(endpoint), "");
    REQUIRE_ERROR(weir_contact_publish(endpoint, CONTACT), WEIR_INVALID, "does not listen");
    weir_endpoint_close(endpoint, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_contact_file_is_private_and_leads_to_its_endpoint),
        TEST(a_group_may_be_let_in),
        TEST(an_endpoint_withdraws_only_its_own_file),
        TEST(version_1_reads_also_after_an_editor_has_saved_it),
        TEST(a_file_that_is_cut_or_changed_gives_nothing_wrong),
        TEST(options_that_cannot_take_effect_are_refused),
        TEST(an_endpoint_that_only_dials_has_no_address),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
