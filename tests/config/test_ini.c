#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "names.h"

#include "base/support.h"

static void use_site_file(const char *text)
{
    write_text_file("site.ini", text);
    setenv("WEIR_SITE_CONFIG", "site.ini", 1);
}

static void a_section_maps_a_name_to_locations(void **state)
{
    (void)state;
    write_text_file("weir.ini", "[fields]\n"
                                "to = stream:live?full=drop, run.weir?every=2\n"
                                "from = stream:live\n"
                                "[old.weir]\n"
                                "to = old.weir, null:\n"
                                "[input]\n"
                                "from = x.nc\n");
    REQUIRE_MEANS("fields", WRITER, "file run.weir every=2, stream live full=drop");
    REQUIRE_MEANS("fields", READER, "stream live");
    REQUIRE_MEANS("fields?observe=on", READER, "stream live observe=on");
    REQUIRE_MEANS("fields?every=5", WRITER, "file run.weir every=5, stream live full=drop every=5");
    REQUIRE_MEANS("old.weir", WRITER, "file old.weir, null");
    REQUIRE_MEANS("old.weir", READER, "file old.weir");
    REQUIRE_MEANS("other", WRITER, "file other.weir");
    REQUIRE_REFUSED("input", WRITER, "weir.ini:7: [input] cannot be written");
    REQUIRE_REFUSED("fields?full=block", WRITER, "belongs to the stream engine");
    REQUIRE_REFUSED("null:, fields", WRITER, "cannot be part of a list");
}

static void without_from_a_reader_takes_the_first_destination_that_can_be_read(void **state)
{
    (void)state;
    write_text_file("weir.ini", "[a]\nto = null:, probe:x?depth=3&vars=T&note=hi, run.weir\n"
                                "[b]\nto = null:\n"
                                "[c]\nto = probe:x?dept=3\n");
    REQUIRE_MEANS("a", READER, "probe x note=hi");
    REQUIRE_REFUSED("b", READER, "weir.ini:4: [b] goes nowhere that can be read");
    REQUIRE_REFUSED("c", READER, "the nearest here is 'depth'");
}

static void the_file_is_the_programs_or_the_variables_or_the_folders(void **state)
{
    (void)state;
    write_text_file("weir.ini", "[a]\nto = probe:folder\n");
    write_text_file("variable.ini", "[a]\nto = probe:variable\n");
    write_text_file("program.ini", "[a]\nto = probe:program\n");
    setenv("WEIR_CONFIG", "", 1);
    REQUIRE_MEANS("a", WRITER, "probe folder");
    setenv("WEIR_CONFIG", "variable.ini", 1);
    REQUIRE_MEANS("a", WRITER, "probe variable");
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = "program.ini";
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "a", &options), WEIR_CANCELLED, "<program>");
    setenv("WEIR_CONFIG", "absent.ini", 1);
    REQUIRE_ERROR(try_name("a", WRITER), WEIR_NOT_FOUND, "$WEIR_CONFIG: cannot open");
}

static void the_users_file_lies_over_the_sites(void **state)
{
    (void)state;
    use_site_file("[defaults:probe]\nnote = site\ndepth = 4\npeek = on\n"
                  "[defaults:stream]\nports = 40000-40100\n"
                  "[a]\nto = site.weir\nfrom = site.weir\n"
                  "[b]\nto = probe:b\n");
    write_text_file("weir.ini", "[Defaults : Probe]\nDepth = 5\n[a]\nto = user.weir\n");
    REQUIRE_MEANS("b", WRITER, "probe b note=site depth=5");
    REQUIRE_MEANS("probe:x?note=own", READER, "probe x note=own peek=on");
    REQUIRE_MEANS("stream:live", WRITER, "stream live ports=40000-40100");
    REQUIRE_MEANS("a", READER, "file user.weir");
}

static void a_file_as_people_save_it_means_the_same(void **state)
{
    (void)state;
    static const char *const files[] = {
        "\xEF\xBB\xBF[fields]\r\nto = a.weir, probe:b?depth=3\r\nfrom = probe:b\r\n",
        "[fields]\rto=a.weir,probe:b?depth=3\rfrom=probe:b",
        "  [ FIELDS ] ; why\n\n\tTo : a.weir , PROBE:b ? Depth = 3 # why\n\t\tFROM = probe:b  \n",
        "[fields]\nto = a.weir, ; why\n  # c.weir,\n\n  probe:b?depth=3,\nfrom = probe:b\n",
        "[fields]\nto =\n    a.weir,\n    probe:b?depth=3\nfrom = probe:b\n",
        "[fields]\nto = \"a.weir, probe:b?depth=3\"\nfrom = 'probe:b'\n",
        "[fields]\nto\xC2\xA0= \"a.weir\", \"probe:b?depth=3\"\nfrom=probe:b\n",
        "[fields]\nto = a.weir, probe:b?depth=3\n[x]\n[fields]\nfrom=probe:b\n",
        "// why\n[\"fields\"]\nto = a.weir, probe:b?depth=3 // why\nfrom = probe:b; \n",
        "\uFEFF\uFEFF[fields\u200B]\nto = a.weir\u200B, probe:b?depth=3\n\uFEFFfrom = probe:b\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_text_file("weir.ini", files[i]);
        REQUIRE_MEANS("fields", WRITER, "file a.weir, probe b depth=3");
        REQUIRE_MEANS("fields", READER, "probe b");
    }
}

static void a_mistake_is_refused_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[a]\n\nform = x\n", "weir.ini:3: unknown key 'form' in [a]; the nearest is 'from'"},
        {"[a]\r\n;\r\nto = x,\r\n probe:y?dpeth=1\r\n", "weir.ini:3: 'probe:y': option 'dpeth'"},
        {"[a]\nto = probe:y?depth=deep\n", "weir.ini:2: 'probe:y': depth='deep': expected"},
        {"[a]\nto = x\nto = y\n", "weir.ini:3: [a] has 'to' already, on line 2"},
        {"[a]\nto = x\n  y.weir\n", "weir.ini:3: expected [section] or key = value"},
        {"[a]\nto =\nfrom = x\n", "weir.ini:2: no location"},
        {"[a]\nto = \"x\n", "weir.ini:2: '\"x': stray quotation mark"},
        {"[a]\nto = \u201Cstream:x\u201D\n", "weir.ini:2: the value of 'to' is in curly"},
        {"[a]\nto = x, \u2018y\u2019\n", "stray quotation mark"},
        {"[a]\nto = stream:x?timeout=2,5s\n", "write a fraction with a point"},
        {"[a]\nto = stream://x\n", "write stream:NAME"},
        {"to = x\n", "weir.ini:1: 'to' stands above any heading"},
        {"[a\nto = x\n", "weir.ini:1: expected a heading"},
        {"[a] to = x\n", "weir.ini:1: expected a heading"},
        {"[defaults:steam]\nfull = drop\n", "no engine 'steam'; the nearest is 'stream'"},
        {"[default:stream]\nfull = drop\n", "only [defaults:ENGINE]"},
        {"[defaults:file]\nevry = 2\n", "weir.ini:2: option 'evry' is unknown"},
        {"[a2345678901234567890123456789012345678901234567890]\n", "weir.ini:1: the name of a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text_file("weir.ini", cases[i][0]);
        REQUIRE_REFUSED("a", WRITER, cases[i][1]);
    }
    REQUIRE(truncate("weir.ini", 100) == 0);
    REQUIRE_REFUSED("a", WRITER, "save it as UTF-8");
}

static void long_lines_and_names_are_kept_whole(void **state)
{
    (void)state;
    char file[8192], expected[4096];
    const char *name = "a234567890123456789012345678901234567890123456789";
    snprintf(file, sizeof file, "; %03000d\n[%s]\nto = probe:x?note=%03000d\n", 1, name, 2);
    snprintf(expected, sizeof expected, "probe x note=%03000d", 2);
    write_text_file("weir.ini", file);
    REQUIRE_MEANS(name, WRITER, expected);
    snprintf(file, sizeof file, "%s0", name);
    REQUIRE(strncmp(resolved(file, WRITER), "file ", 5) == 0);
}

static void open_as_rank(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)ranks, (void)argument;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = group;
    options.config = rank ? "absent.ini" : "weir.ini";
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, "good", &options));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_ERROR(weir_writer_open(&writer, "bad", &options), WEIR_INVALID, "weir.ini:4");
}

static void all_ranks_follow_the_file_of_rank_zero(void **state)
{
    (void)state;
    write_text_file("weir.ini", "[good]\nto = null:\n[bad]\nto = null:?evry=2\n");
    child_t ranks[3];
    spawn_ranks(ranks, 3, open_as_rank, NULL);
    join_children(ranks, 3);
}

static const weir_engine_info_t *engine_of(const weir_setup_t *setup, const char *name)
{
    for (size_t i = 0; i < setup->engine_count; i++)
        if (strcmp(setup->engines[i]->name, name) == 0)
            return setup->engines[i];
    fail_msg("no engine %s", name);
}

static void the_setup_shows_what_is_available_and_in_force(void **state)
{
    (void)state;
    use_site_file("[a]\nto = site.weir\n");
    write_text_file("weir.ini", "[a]\nto = user.weir\n[defaults:stream]\nful = drop\n");
    weir_setup_t *setup;
    REQUIRE_OK(weir_setup(NULL, &setup));
    assert_string_equal(setup->site_file, "site.ini");
    assert_string_equal(setup->user_file, "weir.ini");
    REQUIRE(setup->entry_count == 3 && !setup->entries[0]->in_force);
    REQUIRE(setup->entries[1]->in_force && !setup->entries[1]->problem);
    REQUIRE(setup->entries[2]->line == 4 && strstr(setup->entries[2]->problem, "'full'"));
    const weir_engine_info_t *netcdf = engine_of(setup, "netcdf");
    REQUIRE(!netcdf->unavailable && strstr(netcdf->plugin, "weir-engine-netcdf.so"));
    assert_string_equal(netcdf->options[netcdf->option_count - 1]->key, "optional");
    REQUIRE(engine_of(setup, "file")->sides == WEIR_FOR_BOTH);
    REQUIRE(engine_of(setup, "bp")->sides == WEIR_FOR_BOTH);
    weir_setup_free(setup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(a_section_maps_a_name_to_locations),
        CONFIG_TEST(without_from_a_reader_takes_the_first_destination_that_can_be_read),
        CONFIG_TEST(the_file_is_the_programs_or_the_variables_or_the_folders),
        CONFIG_TEST(the_users_file_lies_over_the_sites),
        CONFIG_TEST(a_file_as_people_save_it_means_the_same),
        CONFIG_TEST(a_mistake_is_refused_with_its_line),
        CONFIG_TEST(long_lines_and_names_are_kept_whole),
        CONFIG_TEST(all_ranks_follow_the_file_of_rank_zero),
        CONFIG_TEST(the_setup_shows_what_is_available_and_in_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
