/* HDF5 trusts a file not to change while it reads, and may crash if it does. The server then starts
 * again in the same process, with the same port and token. All else that it keeps is in files. */
#ifndef WEIR_WEB_SERVER_REVIVAL_H
#define WEIR_WEB_SERVER_REVIVAL_H

#include "web/print.h"

/* `argv` is the program's, and must last. Call it once the site is set. */
weir_status_t revival_prepare(char **argv, int listener);

/* In its place, if the words have revived=: takes back the listener and the site's token. */
weir_status_t revival_resume(char **argv, int *listener);

/* From now on a crash revives the server. */
void revival_arm(void);

/* The same for a crash of this thread, which was started with all signals blocked. */
void revival_cover_thread(void);

#endif
