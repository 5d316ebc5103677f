#include "cli/profile.h"

#include <inttypes.h>

#include "cli/json.h"
#include "cli/support.h"
#include "cli/table.h"
#include "cli/text.h"

enum { BRIEF_RUNS = 3 };

static const struct {
    const char *name;
    size_t offset;
} phases[] = {
    {"open", offsetof(weir_profile_t, open)},       {"write", offsetof(weir_profile_t, write)},
    {"wait", offsetof(weir_profile_t, wait)},       {"commit", offsetof(weir_profile_t, commit)},
    {"blocked", offsetof(weir_profile_t, blocked)},
};

static const weir_phase_t *phase_of(const weir_profile_t *profile, size_t phase)
{
    return (const weir_phase_t *)((const char *)profile + phases[phase].offset);
}

static void print_summary(const weir_profile_t *run, size_t number)
{
    double inside = run->open.mean + run->write.mean + run->wait.mean + run->commit.mean;
    printf("run %zu%s: steps %" PRIu64 ":%" PRIu64 ", %d rank%s, %s in %.3f s; %.3f s in Weir, "
           "%.3f s of it blocked\n",
           number, run->closed ? "" : " (so far)", run->first_step, run->end_step, run->ranks,
           plural((uint64_t)run->ranks), size_text(run->bytes).s, run->elapsed, inside,
           run->blocked.mean);
}

static void print_phases(const weir_profile_t *run)
{
    table_t table = {.columns = 3};
    table_headings(&table, (const char *[]){"PHASE", "MEAN RANK", "SLOWEST RANK"});
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        table_cell(&table, "%s", phases[i].name);
        table_cell(&table, "%.6f s", phase_of(run, i)->mean);
        table_cell(&table, "%.6f s", phase_of(run, i)->most);
    }
    table_print(&table);
}

void print_profiles(profiles_t profiles, bool in_full)
{
    size_t first = in_full || profiles.count < BRIEF_RUNS ? 0 : profiles.count - BRIEF_RUNS;
    for (size_t i = first; i < profiles.count; i++) {
        print_summary(profiles.items[i], i + 1);
        if (in_full)
            print_phases(profiles.items[i]);
    }
}

void emit_profiles(profiles_t profiles)
{
    emit_open("runs", '[');
    for (size_t i = 0; i < profiles.count; i++) {
        const weir_profile_t *run = profiles.items[i];
        emit_open(NULL, '{');
        emit_count("first_step", run->first_step);
        emit_count("end_step", run->end_step);
        emit_count("commits", run->commits);
        emit_count("bytes", run->bytes);
        emit_count("ranks", (uint64_t)run->ranks);
        emit_switch("closed", run->closed);
        emit_number("elapsed", WEIR_F64, run->elapsed);
        for (size_t phase = 0; phase < COUNT_OF(phases); phase++) {
            emit_open(phases[phase].name, '{');
            emit_number("mean", WEIR_F64, phase_of(run, phase)->mean);
            emit_number("most", WEIR_F64, phase_of(run, phase)->most);
            emit_close('}');
        }
        emit_close('}');
    }
    emit_close(']');
}
