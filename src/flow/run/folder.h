/* The folders of a workflow's runs, and the small files in them. */
#ifndef WEIR_FLOW_RUN_FOLDER_H
#define WEIR_FLOW_RUN_FOLDER_H

#include "flow/plan/paths.h"

#define CONTACT_FILE "%s/contact"
#define JOURNAL_FILE "%s/journal"

/* The number of the last run of the workflow `name` in `folder`, or 0. */
unsigned last_run_number(const char *folder, const char *name);
path_t run_folder(const char *folder, const char *name, unsigned number);

/* Whether both are there, and are two files or folders and not one. */
bool is_other_file(const char *path, const char *other);

/* Makes the folders that lead to `path`, but not its last part. */
weir_status_t make_folders_for(const char *path);

/* Replaces a file in one step. */
weir_status_t replace_file(const char *path, weir_bytes_t contents);

#endif
