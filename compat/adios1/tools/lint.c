/* adios_lint: checks an XML file and, for gpp.py, writes its includes. */
#include <stdio.h>

#include "config/method.h"
#include "tools/includes.h"

static void tell(const char *message, bool is_error, void *context)
{
    (void)is_error;
    (void)context;
    fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--methods") == 0) {
        puts("Available write methods:");
        for (const method_kind_t *kind = method_kinds; kind->name; kind++)
            if (kind->engine)
                printf("    \"%s\"\n", kind->name);
        return 0;
    }
    bool old_form = argc == 3 && strcmp(argv[1], "--includes-1.2") == 0;
    bool generates = old_form || (argc == 3 && strcmp(argv[1], "--includes") == 0);
    if (!generates && (argc != 2 || argv[1][0] == '-')) {
        fputs("usage: adios_lint [--includes | --includes-1.2] FILE.xml\n", stderr);
        return 2;
    }
    xml_t xml = {.path = argv[argc - 1], .tell = tell};
    int code = xml_load_file(&xml, !generates);
    if (!code && generates && (code = includes_write(&xml, old_form)))
        tell(weir_last_error(), true, NULL);
    xml_free(&xml);
    return code != 0;
}
