/* The calls of an OpenDIEL driver. A program with no main() gets one that makes them. */
#ifndef IEL_H
#define IEL_H

#include "IEL_exec_info.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Gives a function the name that workflows call it by. One that is not added is looked for among
 * the executable's global functions. */
IEL_API int IELAddModule(IEL_module_fn *function, const char *name);

/* Runs the workflow in `path` on the ranks of `comm`, and gives all of them 0, or 1 if the file is
 * refused or a module fails. For the path "--list" it prints the names of the static functions. */
IEL_API int IELExecutive(MPI_Comm comm, const char *path);

/* Notes the time. `depth` is 1 where something begins, -1 where it ends, and otherwise 0. */
IEL_API void IEL_timestamp(const char *event, const char *place, int depth);
/* Writes the notes to iel-timer.RANK.txt, and forgets them. */
IEL_API void IEL_timer_finalize(int rank);

static inline void timestamp(const char *event, const char *place, int depth)
{
    IEL_timestamp(event, place, depth);
}

static inline void timer_finalize(int rank)
{
    IEL_timer_finalize(rank);
}

#ifdef __cplusplus
}
#endif

#endif
