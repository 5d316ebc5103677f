#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/launch.h>

#include "cli/json.h"
#include "cli/message.h"
#include "cli/modmaker/modmaker.h"

enum { NAME_SIZE_MAX = 200 };

/* ---- What is asked for ---- */

/* Of the first operand, without its ending. */
static char *default_name(const char *operand)
{
    char *whole = realpath(operand, NULL);
    const char *base = whole ? strrchr(whole, '/') + 1 : "";
    char *name = text_of("%.*s", (int)MIN(strcspn(base, "."), NAME_SIZE_MAX), base);
    free(whole);
    for (char *at = name; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
    return name;
}

static bool is_name(const char *name)
{
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) || name[size] == '_')
        size++;
    return size > 0 && size <= NAME_SIZE_MAX && !name[size];
}

/* make runs in another folder, so the paths in flags are made absolute. */
static weir_status_t take_flags(words_t given, texts_t *flags, texts_t *header_folders)
{
    for (size_t i = 0; i < given.count; i++) {
        const char *flag = given.items[i];
        int prefix = strncmp(flag, "-I", 2) == 0 || strncmp(flag, "-L", 2) == 0 ? 2 : 0;
        char *whole = flag[prefix] == '-' ? NULL : realpath(flag + prefix, NULL);
        if (whole && prefix && flag[1] == 'I')
            texts_add(header_folders, strdup(whole));
        texts_add(flags, whole ? text_of("%.*s%s", prefix, flag, whole) : strdup(flag));
        free(whole);
        if (strpbrk(flags->items[i], "\n\r"))
            return weir_fail(WEIR_INVALID, "a flag for the compiler has a line break");
    }
    return WEIR_OK;
}

static weir_status_t find_libraries(job_t *job)
{
    job->libraries = realpath(beside_library(".").s, NULL);
    return job->libraries ? WEIR_OK
                          : weir_fail(WEIR_NOT_FOUND, "cannot find where Weir is installed");
}

static bool may_write_in(const char *folder)
{
    DIR *listing = opendir(folder);
    bool is_empty = true, is_ours = false;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        is_empty &= strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
        is_ours |= strcmp(entry->d_name, EXPORTS_FILE) == 0;
    }
    if (listing)
        closedir(listing);
    return listing && (is_empty || is_ours);
}

static weir_status_t make_folder(job_t *job, const char *output)
{
    if (mkdir(output, 0777) != 0 && errno != EEXIST)
        return weir_fail(WEIR_IO, "cannot make %s: %s", output, strerror(errno));
    if (!may_write_in(output))
        return weir_fail(WEIR_BUSY,
                         "%s exists, and modmaker did not make it; choose another "
                         "--output",
                         output);
    job->folder = must(realpath(output, NULL));
    return WEIR_OK;
}

/* ---- Making it ---- */

static void unit_free(unit_t *unit)
{
    free(unit->path);
    free(unit->copy);
    texts_free(&unit->defines);
    texts_free(&unit->uses);
}

static weir_status_t convert_all(job_t *job)
{
    weir_buffer_t text = {0};
    weir_status_t status = WEIR_OK;
    for (unit_t *unit = job->units; unit < job->units + job->unit_count && !status; unit++) {
        weir_buffer_clear(&text);
        status = unit->language == LANGUAGE_FORTRAN ? convert_fortran(job, unit, &text)
                                                    : convert_c(job, unit, &text);
        if (status == WEIR_OK)
            status = save_file(job, unit->copy, &text);
    }
    weir_buffer_free(&text);
    size_t kept = 0;
    for (size_t i = 0; i < job->unit_count; i++)
        if (texts_have(&job->included, job->units[i].path))
            unit_free(&job->units[i]);
        else
            job->units[kept++] = job->units[i];
    job->unit_count = kept;
    return status;
}

static weir_status_t build(const job_t *job)
{
    char jobs[32];
    snprintf(jobs, sizeof jobs, "-j%ld", MIN(sysconf(_SC_NPROCESSORS_ONLN), 8));
    const char *const command[] = {"make", "--silent", "--always-make", jobs, NULL};
    weir_process_t *make;
    weir_exit_t end = {0};
    TRY(weir_launch(&make, WEIR_LAUNCH(.command = command, .folder = job->folder,
                                       .output = WEIR_OUTLET_DISCARD)));
    weir_status_t status = weir_process_wait(make, WEIR_FOREVER, &end);
    weir_process_free(make);
    TRY(status);
    return end.code == 0 && end.signal == 0
               ? WEIR_OK
               : weir_fail(WEIR_INVALID,
                           "%s did not build. It needs one main program among its sources, so name "
                           "them if their folder has others, and --compile and --link for its "
                           "flags; its Makefile is in %s",
                           job->name, job->folder);
}

/* ---- The result ---- */

static char *config_of(const job_t *job, const char *library, uint64_t size)
{
    weir_buffer_t text = {0};
    text_add(&text, "{ function = \"%s\"; libtype = \"dynamic\"; library = \"", job->name);
    for (; *library; library++)
        text_add(&text, strchr("\"\\", *library) ? "\\%c" : "%c", *library);
    text_add(&text, "\"; args = (); size = %llu; }", (unsigned long long)size);
    return must(text.failed ? NULL : text.data);
}

static void emit_result(const job_t *job, const char *library, uint64_t size, bool built)
{
    static const char *const languages[] = {"c", "c++", "fortran"};
    char *whole = text_of("%s/lib%s.so", job->folder, job->name);
    char *config = config_of(job, library, size);
    emit_open(NULL, '{');
    emit_text("name", job->name);
    emit_text("folder", job->folder);
    emit_text("library", whole);
    emit_switch("built", built);
    emit_open("sources", '[');
    for (size_t i = 0; i < job->unit_count; i++) {
        emit_open(NULL, '{');
        emit_text("path", job->units[i].path);
        emit_text("language", languages[job->units[i].language]);
        emit_close('}');
    }
    emit_close(']');
    emit_open("module", '{');
    emit_text("function", job->name);
    emit_text("libtype", "dynamic");
    emit_text("library", library);
    emit_count("size", size);
    emit_close('}');
    emit_text("config", config);
    emit_close('}');
    free(config);
    free(whole);
}

static void print_result(const job_t *job, const char *library, uint64_t size, bool built)
{
    char *config = config_of(job, library, size);
    if (built)
        say("made %s; this is a workflow.cfg that runs it", library);
    else
        say("run make in %s; this is a workflow.cfg that then runs it", job->folder);
    print_line("modules = (");
    print_line("  %s", config);
    print_line(");");
    free(config);
}

static weir_status_t make_module(job_t *job, const arguments_t *arguments, const char *output,
                                 uint64_t size)
{
    bool builds = !flag_value(arguments, "no-build");
    TRY(take_flags(flag_values(arguments, "compile"), &job->compile_flags, &job->header_folders));
    TRY(take_flags(flag_values(arguments, "link"), &job->link_flags, &job->header_folders));
    TRY(find_libraries(job));
    TRY(make_folder(job, output));
    TRY(makefile_prepare(job));
    TRY(convert_all(job));
    TRY(makefile_write(job));
    if (builds)
        TRY(build(job));
    char *library = text_of("%s/lib%s.so", output, job->name);
    (flag_value(arguments, "json") ? emit_result : print_result)(job, library, size, builds);
    free(library);
    return WEIR_OK;
}

static void job_free(job_t *job)
{
    for (size_t i = 0; i < job->unit_count; i++)
        unit_free(&job->units[i]);
    free(job->units);
    texts_free(&job->compile_flags);
    texts_free(&job->link_flags);
    texts_free(&job->header_folders);
    texts_free(&job->included);
    free(job->name);
    free(job->folder);
    free(job->libraries);
}

static int run(const arguments_t *arguments)
{
    const char *name = flag_value(arguments, "name"), *output = flag_value(arguments, "output");
    uint64_t size = 1;
    if (flag_parse(arguments, "ranks", WEIR_OPTION_COUNT, &size) != WEIR_OK || size < 1 ||
        size > INT_MAX)
        return misuse(arguments->command, "--ranks is a number, from 1");
    if (name && !is_name(name))
        return misuse(arguments->command, "--name takes up to %d letters, digits and underscores",
                      NAME_SIZE_MAX);
    job_t job = {.name = name ? must(strdup(name)) : default_name(arguments->operands.items[0])};
    char *beside = text_of("%s-module", job.name);
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < arguments->operands.count && status == WEIR_OK; i++)
        status = sources_add(&job, arguments->operands.items[i]);
    if (status == WEIR_OK)
        status = is_name(job.name) ? make_module(&job, arguments, output ?: beside, size)
                                   : weir_fail(WEIR_INVALID, "give the module a --name");
    free(beside);
    job_free(&job);
    return conclude(status);
}

const command_t modmaker_command = {
    .name = "modmaker",
    .operands = "SOURCE...",
    .least = 1,
    .most = INT_MAX,
    .summary = "Turn a C, C++ or Fortran program into a workflow's module",
    .details =
        "A source is a file or a folder, and is left as it is. The module is a library with a\n"
        "communicator of its own. The lines that name it in a workflow.cfg are printed.",
    .flags =
        {
            {"name", "NAME", "of the module (the first source's)", false},
            {"output", "PATH", "the folder for the library and its Makefile (NAME-module)", false},
            {"ranks", "N", "for the printed lines (1)", false},
            {"compile", "FLAG", "one word for the compilers, such as -DN=64", .repeats = true},
            {"link", "FLAG", "one word for the linker, such as -lfftw3", .repeats = true},
            {"no-build", NULL, "write the folder, and do not run make in it", false},
            {"json", NULL, "print the result as JSON", false},
        },
    .run = run,
};
