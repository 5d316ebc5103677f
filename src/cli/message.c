#include "cli/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/team.h"
#include "cli/text.h"

int failure_status = EXIT_FAILURE;

static void put_line(FILE *out, const char *prefix, const char *format, va_list arguments)
{
    char *line;
    if (vasprintf(&line, format, arguments) < 0)
        line = NULL;
    progress_hide();
    fputs(prefix, out);
    put_text(out, line ? line : "(no memory for the message)");
    fputc('\n', out);
    progress_show();
    free(line);
}

void say_list(const char *format, va_list arguments)
{
    if (team.rank == 0)
        put_line(stderr, "weir: ", format, arguments);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_line(stdout, "", format, arguments);
    va_end(arguments);
}

weir_status_t flush_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return weir_fail(WEIR_IO, "cannot write the output: %s", strerror(errno));
    return WEIR_OK;
}

int conclude(weir_status_t status)
{
    if (status == WEIR_OK)
        return EXIT_SUCCESS;
    say("%s", weir_last_error());
    return failure_status;
}
