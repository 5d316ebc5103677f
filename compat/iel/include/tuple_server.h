/* For drivers that add the tuple server by name. It is built in, so they need not. */
#ifndef IEL_TUPLE_SERVER_H
#define IEL_TUPLE_SERVER_H

#include "IEL_exec_info.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns at once: the driver serves on threads, from its start to its end. */
IEL_API int ielTupleServer(IEL_exec_info_t *exec_info);

#ifdef __cplusplus
}
#endif

#endif
