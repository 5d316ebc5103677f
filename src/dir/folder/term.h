/* The state folder's arbitration. Each host has a term, whose number is in the names of its files.
 *
 * A host begins its term by creating N.lease exclusively, and then removes the earlier ones before
 * it reads their journal. It opens its own again before every answer. So a change is acknowledged
 * only if its successor will read it, and taking over is safe at any moment: timing decides only
 * when that is worth doing. All this asks of a file system is exclusive creation and that open()
 * sees what others have done, as on NFS and Lustre. */
#ifndef WEIR_DIR_FOLDER_TERM_H
#define WEIR_DIR_FOLDER_TERM_H

#include <linux/limits.h>

#include <weir/base.h>

typedef struct term_file {
    char s[PATH_MAX];
} term_file_t;

/* `kind` is "lease", "contact", "journal" or "draft". */
term_file_t term_file(const char *folder, uint64_t number, const char *kind);

/* The highest term with a file of that kind, or of any if it is NULL; 0 if there is none. */
weir_status_t term_latest(const char *folder, const char *kind, uint64_t *number);

/* Removes the earlier terms' files of that kind, or of any. */
weir_status_t term_remove_before(const char *folder, const char *kind, uint64_t number);

/* Makes the folder's names durable. */
weir_status_t term_sync_folder(const char *folder);

typedef struct term {
    const char *folder;
    uint64_t number;
    uint64_t owner; /* random */
    uint64_t beat;
    double lease; /* seconds within which the beat will change; 0 once the host has resigned */
} term_t;

/* Begins the term with this folder, number and lease. Fails with WEIR_BUSY if another was first. */
weir_status_t term_claim(term_t *term);

/* These fail if the term is over. Renewing also changes the beat. */
weir_status_t term_check(const term_t *term);
weir_status_t term_renew(term_t *term);

void term_resign(term_t *term);

/* Fills in another's term from its file. Fails with WEIR_NOT_FOUND if that is gone or not whole. */
weir_status_t term_read(term_t *term);

#endif
