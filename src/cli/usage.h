/* What a long-lived process has cost its host. */
#ifndef WEIR_CLI_USAGE_H
#define WEIR_CLI_USAGE_H

/* One line on standard error, for the process's end. `began` is a seconds_now(). */
void report_usage(const char *role, double began);

#endif
