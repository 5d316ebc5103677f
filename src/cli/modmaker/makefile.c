#include <string.h>

#include "cli/modmaker/modmaker.h"

static const char *const commands[] = {
    [LANGUAGE_C] = "$(MPICC) $(CFLAGS)",
    [LANGUAGE_CXX] = "$(MPICXX) $(CXXFLAGS)",
    /* The handlers of -fbacktrace would be the whole driver's. */
    [LANGUAGE_FORTRAN] = "$(MPIFC) $(FFLAGS) -fno-backtrace",
};

/* Fortran's stand-ins, and the modules that they are for. */
static const struct {
    const char *file, *module;
} stand_ins[] = {{"iel-mpi.f90", "mpi"}, {"iel-mpi-f08.f90", "mpi_f08"}};

/* As one word for the shell, in a variable of make's. */
static void append_word(weir_buffer_t *out, const char *prefix, const char *word)
{
    text_add(out, " %s'", prefix);
    for (; *word; word++)
        if (*word == '\'' || *word == '$' || *word == '#')
            text_add(out, "%s", *word == '\'' ? "'\\''" : *word == '$' ? "$$" : "$(HASH)");
        else
            weir_buffer_u8(out, (uint8_t)*word);
    text_add(out, "'");
}

static void append_words(weir_buffer_t *out, const char *prefix, const texts_t *words)
{
    for (size_t i = 0; i < words->count; i++)
        append_word(out, prefix, words->items[i]);
}

static weir_status_t copy_ours(const job_t *job, const char *name)
{
    weir_buffer_t text = {0};
    char *path = text_of("%s/weir/iel/program/%s", job->libraries, name);
    weir_status_t status = load_file(path, &text);
    free(path);
    if (status == WEIR_OK)
        status = save_file(job, name, &text);
    weir_buffer_free(&text);
    return status;
}

static bool has_language(const job_t *job, language_t language)
{
    for (size_t i = 0; i < job->unit_count; i++)
        if (job->units[i].language == language)
            return true;
    return false;
}

static bool anyone_uses(const job_t *job, const char *module)
{
    for (size_t i = 0; i < job->unit_count; i++)
        if (texts_have(&job->units[i].uses, module))
            return true;
    return false;
}

static void append_variables(const job_t *job, weir_buffer_t *out)
{
    text_add(out, "CFLAGS ?= -O2 -g\nCXXFLAGS ?= -O2 -g\nFFLAGS ?= -O2 -g\n\nHASH := \\#\nWEIR :=");
    append_word(out, "", job->libraries);
    text_add(out, "\nOURS := -fPIC -I. -I$(WEIR)/weir/iel/include\nCOMPILE :=");
    append_words(out, "", &job->compile_flags);
    text_add(out, "\nC_FOLDERS :=");
    for (size_t i = 0; i < job->header_folders.count; i++) {
        const char *folder = job->header_folders.items[i];
        append_word(out, sources_hide_the_systems(folder) ? "-iquote " : "-I", folder);
    }
    text_add(out, "\nFORTRAN_FOLDERS :=");
    append_words(out, "-I", &job->header_folders);
    text_add(out, "\nLINK :=");
    append_words(out, "", &job->link_flags);
    text_add(out, "%s", texts_have(&job->compile_flags, "-fopenmp") ? " -fopenmp" : "");
    text_add(out, " -L$(WEIR) -Xlinker -rpath -Xlinker $(WEIR)%s -lweir-iel%s -lm\n\n",
             anyone_uses(job, "iel_calls") ? " -lweir-iel-fortran" : "",
             has_language(job, LANGUAGE_CXX) ? " -lstdc++" : "");
    text_add(out, "lib%s.so:\n\n", job->name);
}

static void append_rule(const job_t *job, weir_buffer_t *out, const char *source,
                        language_t language, const char *flags)
{
    text_add(out, "lib%s.so: %s.o\n%s.o: %s Makefile\n\t%s $(OURS) %s -c %s -o $@\n\n", job->name,
             source, source, source, commands[language], flags, source);
}

static void append_unit(const job_t *job, const unit_t *unit, const name_map_t *definers,
                        weir_buffer_t *out)
{
    for (size_t i = 0; i < unit->uses.count; i++) {
        const char *definer = name_map_find(definers, unit->uses.items[i]);
        if (definer && definer != unit->copy)
            text_add(out, "%s.o: %s.o\n", unit->copy, definer);
    }
    /* A copy must find the headers beside its original first. */
    char *beside = text_of("%.*s/", (int)(strrchr(unit->path, '/') - unit->path), unit->path);
    text_add(out, "BESIDE_%s :=", unit->copy);
    append_word(out, "", beside);
    text_add(out, "\n");
    free(beside);
    /* Calls stay within the library, so the compiler may inline them as in a program. */
    append_rule(job, out, unit->copy, unit->language,
                unit->language == LANGUAGE_FORTRAN
                    ? "-fno-semantic-interposition $(COMPILE) $(FORTRAN_FOLDERS)"
                    : "-fno-semantic-interposition -iquote $(BESIDE_$<) $(COMPILE) $(C_FOLDERS)");
}

static void append_rules(const job_t *job, weir_buffer_t *out)
{
    bool has_fortran = has_language(job, LANGUAGE_FORTRAN);
    name_map_t definers = {0};
    for (size_t i = 0; i < job->unit_count; i++)
        for (size_t j = 0; j < job->units[i].defines.count; j++)
            name_map_add(&definers, job->units[i].defines.items[j], job->units[i].copy);
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (anyone_uses(job, stand_ins[i].module)) {
            name_map_add(&definers, stand_ins[i].module, (void *)stand_ins[i].file);
            append_rule(job, out, stand_ins[i].file, LANGUAGE_FORTRAN, "");
        }
    for (size_t i = 0; i < job->unit_count; i++)
        append_unit(job, &job->units[i], &definers, out);
    name_map_free(&definers);

    char *entry = text_of("-DIEL_ENTRY=iel_module_%s", job->name);
    append_rule(job, out, "iel-program.c", LANGUAGE_C, entry);
    free(entry);
    if (has_fortran)
        append_rule(job, out, "iel-units.f90", LANGUAGE_FORTRAN, "");
    text_add(out,
             "lib%s.so:\n\t%s -shared -Wl,-z,defs,--version-script=" EXPORTS_FILE
             " $^ $(LINK) -o $@\n",
             job->name, commands[has_fortran ? LANGUAGE_FORTRAN : LANGUAGE_C]);
}

weir_status_t makefile_prepare(const job_t *job)
{
    static const char *const files[] = {EXPORTS_FILE,  "compilers.mk",   "mpi.h",
                                        "ielf.h",      "iel-program.c",  "iel-units.f90",
                                        "iel-mpi.f90", "iel-mpi-f08.f90"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        TRY(copy_ours(job, files[i]));
    return WEIR_OK;
}

weir_status_t makefile_write(const job_t *job)
{
    weir_buffer_t out = {0};
    text_add(&out, "# Made by weir modmaker. Run that again when the program's sources change.\n\n"
                   "MAKEFLAGS += --no-builtin-rules\ninclude compilers.mk\n");
    append_variables(job, &out);
    append_rules(job, &out);
    weir_status_t status = save_file(job, "Makefile", &out);
    weir_buffer_free(&out);
    return status;
}
