#include <weir/array.h>
#include <weir/net.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/table.h"

static const char *sides_text(unsigned sides)
{
    return sides == WEIR_FOR_BOTH ? "write, read" : sides == WEIR_FOR_WRITER ? "write" : "read";
}

static void print_engines(const weir_setup_t *setup)
{
    table_t table = {.columns = 4};
    for (size_t i = 0; i < setup->engine_count; i++) {
        const weir_engine_info_t *engine = setup->engines[i];
        table_cell(&table, "%s", engine->name);
        table_cell(&table, "%s", engine->form);
        table_cell(&table, "%s", engine->unavailable ? "unavailable" : sides_text(engine->sides));
        const char *origin = engine->plugin ? engine->plugin : "built in";
        table_cell(&table, "%s", engine->unavailable ? engine->unavailable : origin);
    }
    print_line("engines:");
    table_print(&table);
}

static void print_transports(void)
{
    table_t table = {.columns = 3};
    for (size_t i = 0; weir_transport_name(i); i++) {
        bool usable = weir_transport_check(weir_transport_name(i)) == WEIR_OK;
        table_cell(&table, "%s", weir_transport_name(i));
        table_cell(&table, "%s", usable ? "available" : "unavailable");
        table_cell(&table, "%s", usable ? "" : weir_last_error());
    }
    print_line("transports:");
    table_print(&table);
}

static void print_options(const weir_engine_info_t *engine)
{
    table_t table = {.columns = 3};
    for (size_t i = 0; i < engine->option_count; i++) {
        const weir_option_t *option = engine->options[i];
        table_cell(&table, "%s=%s", option->key, option->initial ? option->initial : "");
        table_cell(&table, "%s", sides_text(option->sides));
        if (option->choices)
            table_cell(&table, "%s (%s)", option->help, option->choices);
        else
            table_cell(&table, "%s", option->help);
    }
    print_line("options of %s, with their defaults:", engine->name);
    table_print(&table);
}

static weir_status_t print_configuration(const weir_setup_t *setup)
{
    print_line("configuration:");
    print_line("  site file: %s", setup->site_file ? setup->site_file : "none");
    print_line("  user file: %s", setup->user_file ? setup->user_file : "none");
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < setup->entry_count; i++) {
        const weir_config_entry_t *entry = setup->entries[i];
        print_line("  %s:%d: [%s] %s = %s%s", entry->file, entry->line, entry->section, entry->key,
                   entry->value, entry->in_force ? "" : "  (overridden)");
        if (entry->problem)
            print_line("    error: %s", entry->problem);
        if (entry->problem && entry->in_force && status == WEIR_OK)
            status = weir_fail(WEIR_INVALID, "%s", entry->problem);
    }
    return status;
}

static weir_status_t print_info(const arguments_t *arguments, weir_setup_t **setup)
{
    const char *kernel;
    print_line("weir %s", weir_version());
    TRY(weir_kernel_name(&kernel));
    print_line("kernel: %s", kernel);
    print_transports();
    TRY(weir_setup(NULL, setup));
    print_engines(*setup);
    for (size_t i = 0; i < (*setup)->engine_count && flag_value(arguments, "options"); i++)
        if (!(*setup)->engines[i]->unavailable)
            print_options((*setup)->engines[i]);
    return print_configuration(*setup);
}

static int run(const arguments_t *arguments)
{
    weir_setup_t *setup = NULL;
    int exit_status = conclude(print_info(arguments, &setup));
    weir_setup_free(setup);
    return exit_status;
}

const command_t info_command = {
    .name = "info",
    .operands = "",
    .summary = "Show the engines and transports that are available, and the settings in force",
    .details = "It exits with 1 if a setting in force is wrong.",
    .flags = {{.name = "options", .help = "also list each engine's options"}},
    .run = run,
};
