#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "names.h"

#include "array/location.h"
#include "base/support.h"

static void write_one_step(const char *name)
{
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, name, NULL));
    REQUIRE_OK(weir_write(writer, "x", WEIR_I32, NULL, &(int32_t){1}));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static void writers_go_by_the_prefix_or_the_ending(void **state)
{
    (void)state;
    REQUIRE_MEANS("run.weir", WRITER, "file run.weir");
    REQUIRE_MEANS("  out/RUN.WEIR/ ", WRITER, "file out/RUN.WEIR");
    REQUIRE_MEANS("run", WRITER, "file run.weir");
    REQUIRE_MEANS("a.b/dt0.5", WRITER, "file a.b/dt0.5.weir");
    REQUIRE_MEANS("x.nc", WRITER, "netcdf x.nc");
    REQUIRE_MEANS("file:x.nc", WRITER, "file x.nc");
    REQUIRE_MEANS("Stream: live.nc ?full=drop", WRITER, "stream live.nc full=drop");
    REQUIRE_MEANS("null:", WRITER, "null");
    REQUIRE_REFUSED("run.wier", WRITER, "no engine writes the ending '.wier'");
}

static void readers_go_by_the_content(void **state)
{
    (void)state;
    write_text_file("classic.weir", "CDF\1........");
    write_text_file("modern", "\x89HDF\r\n\x1a\n");
    write_text_file("notes.txt", "Some text");
    write_one_step("file:native.nc");
    REQUIRE_MEANS("classic.weir", READER, "netcdf classic.weir");
    REQUIRE_MEANS("modern", READER, "netcdf modern");
    REQUIRE_MEANS("native.nc", READER, "file native.nc");
    REQUIRE_REFUSED("notes.txt", READER, "neither a .weir folder nor a NetCDF, HDF5 or BP file");
    REQUIRE_ERROR(try_name("absent.txt", READER), WEIR_NOT_FOUND, "absent.txt");

    REQUIRE_MEANS("absent.nc", READER, "netcdf absent.nc");
    REQUIRE(mkdir("fields", 0777) == 0);
    REQUIRE_MEANS("fields", READER, "file fields.weir");
    write_one_step("modern");
    REQUIRE_MEANS("modern", READER, "file modern.weir");
}

static void bp_goes_by_its_ending(void **state)
{
    (void)state;
    for (unsigned side = WRITER; side <= READER; side++)
        REQUIRE_MEANS("x.bp", side, "bp x.bp");
}

static void a_slip_is_not_taken_for_a_file_name(void **state)
{
    (void)state;
    REQUIRE_REFUSED("straem:live", WRITER, "no engine 'straem'; the nearest is 'stream'");
    REQUIRE_REFUSED("stream:live&full=drop", WRITER, "options start with ?");
    REQUIRE_REFUSED("run.weir?vars=T,P", WRITER, "vars=A|B");
    REQUIRE_REFUSED("run.weir?vars=T,P&every=2", WRITER, "vars=A|B");
    REQUIRE_REFUSED("stream:live?full=drop,readers=2", WRITER, "joined by &");
    REQUIRE_REFUSED("a.weir stream:live", WRITER, "comma");
    REQUIRE_REFUSED("a.weir b.weir", WRITER, "comma");
    REQUIRE_REFUSED("$SCRATCH/run.weir", WRITER, "does not expand $");
    REQUIRE_REFUSED("~/run.weir", READER, "does not expand ~");
    REQUIRE_REFUSED("stream:", WRITER, "missing");
    REQUIRE_REFUSED("?every=2", WRITER, "missing");
    REQUIRE_REFUSED("null:x", WRITER, "takes no path");
    REQUIRE_REFUSED("..", WRITER, "folder");
    REQUIRE_REFUSED("", READER, "no location");
    REQUIRE_REFUSED(NULL, WRITER, "no location");
    REQUIRE_REFUSED("a.weir,b.weir", READER, "a reader has one location");
}

static void a_wrong_option_is_refused_with_the_nearest(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.weir, stream:live?bugdet=1MiB", NULL),
                  WEIR_INVALID,
                  "'stream:live': option 'bugdet' is unknown; the nearest here is 'budget'");
    REQUIRE(access("run.weir", F_OK) != 0);
    REQUIRE_REFUSED("run.weir?readers=2", WRITER, "belongs to the stream engine");
    REQUIRE_REFUSED("stream:live?observe=on", WRITER, "only for readers; the nearest here is");
    REQUIRE_REFUSED("run.weir?every=2", READER, "only for writers");
    REQUIRE_REFUSED("run.weir?every=0", WRITER, "1 or more");
    REQUIRE_REFUSED("run.weir?every=2&every=2", WRITER, "twice");
}

static void files_come_first_and_each_destination_once(void **state)
{
    (void)state;
    REQUIRE_MEANS("stream:a, null:, b.nc?every=2, a,", WRITER,
                  "netcdf b.nc every=2, file a.weir, stream a, null");
    REQUIRE(symlink(".", "here") == 0);
    REQUIRE_REFUSED("a, here/a.weir/?every=2", WRITER, "same destination as 'a'");
    REQUIRE_REFUSED("stream:a, stream:./a", WRITER, "same destination");
    REQUIRE_REFUSED("a.nc, file:a.nc", WRITER, "same destination");
}

static void any_path_and_value_can_be_written(void **state)
{
    (void)state;
    static const char awkward[] = "?&,:;#\"'\\ =|a.\t";
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char plain[12] = "", escaped[24] = "", name[80], expected[80];
        for (size_t i = 0, used = 0; i < sizeof plain - 2; i++) {
            plain[i] = awkward[random_below(&seed, sizeof awkward - 1)];
            if (!strchr("=|a.\t", plain[i]))
                escaped[used++] = '\\';
            escaped[used++] = plain[i];
        }
        snprintf(name, sizeof name, "probe:(%s)?note=(%s)", escaped, escaped);
        snprintf(expected, sizeof expected, "probe (%s) note=(%s)", plain, plain);
        REQUIRE_MEANS(name, WRITER, expected);
        weir_reader_t *reader;
        snprintf(expected, sizeof expected, "<(%s)> <(%s)>", plain, plain);
        REQUIRE_ERROR(weir_reader_open(&reader, name, NULL), WEIR_CANCELLED, expected);
    }
    REQUIRE_MEANS("./a:b/R&D 12:30.weir", WRITER, "file ./a:b/R&D 12:30.weir");
    REQUIRE_MEANS("why\\?\\,", WRITER, "file why?,.weir");
}

static void vars_takes_names_and_patterns(void **state)
{
    (void)state;
    char *text;
    locations_t locations;
    REQUIRE_OK(locations_lookup("null:?vars=T | wind_*|u[0]|a\\|b|x\\,y&every=3, stream:a",
                                &(weir_options_t){0}, WRITER, &text));
    REQUIRE_OK(locations_parse(text, WRITER, &locations));
    free(text);
    const location_t *some = &locations.items[0], *all = &locations.items[1];
    static const char *const wanted[] = {"T", "wind_", "wind_u/v", "u[0]", "a|b", "x,y"};
    static const char *const unwanted[] = {"t", "T2", "wind", "a", "b", "x"};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        REQUIRE(location_wants(some, wanted[i]) && !location_wants(some, unwanted[i]));
        REQUIRE(location_wants(all, unwanted[i]));
    }
    REQUIRE(some->every == 3 && all->every == 1);
    locations_free(&locations);
}

static void a_plugin_is_found_on_the_path_and_given_its_settings(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "probe:x?depth=7", NULL), WEIR_CANCELLED,
                  "<x> <none> 7 0");
    setenv("WEIR_PLUGIN_PATH", "::absent", 1);
    REQUIRE_REFUSED("probe:x", WRITER, "no engine 'probe'");
}

static void a_missing_or_broken_plugin_names_the_package(void **state)
{
    (void)state;
    plugin_t plugin;
    REQUIRE_ERROR(plugin_load("engine", "absent", "entry", "libabsent-dev", &plugin),
                  WEIR_UNSUPPORTED, "install libabsent-dev");
    REQUIRE_ERROR(plugin_load("engine", "probe", "entry", NULL, &plugin), WEIR_UNSUPPORTED,
                  "is not a Weir plugin");
    setenv("WEIR_PLUGIN_PATH", ".", 1);
    write_text_file("weir-engine-netcdf.so", "not a library");
    REQUIRE_ERROR(try_name("x.nc", WRITER), WEIR_UNSUPPORTED, "it needs libnetcdf-dev");
}

static void a_command_can_learn_and_override_settings(void **state)
{
    (void)state;
    weir_resolution_t *resolution;
    REQUIRE_OK(weir_resolve("probe:x?depth=1,run", WRITER, "depth=9&peek=on", NULL, &resolution));
    const weir_location_t *file = resolution->locations[0], *probe = resolution->locations[1];
    char *folder = realpath(".", NULL), expected[PATH_MAX];
    snprintf(expected, sizeof expected, "%s/run.weir", folder);
    free(folder);
    assert_string_equal(file->real_path, expected);
    assert_string_equal(file->label, "run");
    assert_string_equal(weir_find_setting(file, "sync")->value, "auto");
    REQUIRE(file->stores && !probe->stores && !weir_find_setting(file, "depth"));
    assert_string_equal(probe->text, "probe:x?depth=9");
    weir_resolution_free(resolution);
}

static const char *suggest_bp5(void *context, const weir_location_t *location)
{
    (void)context, (void)location;
    return "format=bp5";
}

/* Where the plugin is not installed, asking for it shows in the refusal. */
static void a_suggested_format_chooses_the_engine(void **state)
{
    (void)state;
    weir_options_t options = WEIR_OPTIONS_INIT;
    weir_resolution_t *resolution;
    options.suggest = suggest_bp5;
    bool is_installed = weir_resolve("run.bp", WRITER, NULL, &options, &resolution) == WEIR_OK;
    REQUIRE(strstr(is_installed ? resolution->locations[0]->engine : weir_last_error(), "adios2"));
    weir_resolution_free(resolution);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(writers_go_by_the_prefix_or_the_ending),
        CONFIG_TEST(readers_go_by_the_content),
        CONFIG_TEST(bp_goes_by_its_ending),
        CONFIG_TEST(a_suggested_format_chooses_the_engine),
        CONFIG_TEST(a_slip_is_not_taken_for_a_file_name),
        CONFIG_TEST(a_wrong_option_is_refused_with_the_nearest),
        CONFIG_TEST(files_come_first_and_each_destination_once),
        CONFIG_TEST(any_path_and_value_can_be_written),
        CONFIG_TEST(vars_takes_names_and_patterns),
        CONFIG_TEST(a_plugin_is_found_on_the_path_and_given_its_settings),
        CONFIG_TEST(a_missing_or_broken_plugin_names_the_package),
        CONFIG_TEST(a_command_can_learn_and_override_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
