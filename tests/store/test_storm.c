/* One fault of each kind. full_storms.c has many, in other settings too. */
#include "storm.h"

static void acknowledged_changes_survive_each_kind_of_fault(void **state)
{
    (void)state;
    const fault_t script[] = {FAULT_ADD,  FAULT_KILL, FAULT_RESTART, FAULT_KILL_IN_MOVE,
                              FAULT_STOP, FAULT_ADD,  FAULT_DRAIN};
    weather((storm_t){.seed = 1,
                      .faults = COUNT_OF(script),
                      .script = script,
                      .spare_the_first = true,
                      .flags = "--lease 2"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(acknowledged_changes_survive_each_kind_of_fault)};
    return run_chosen_tests(tests, COUNT_OF(tests));
}
