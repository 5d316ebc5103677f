/* Finding a module's function: among those added, in the executable, or in a library. */
#ifndef WEIR_IEL_FUNCTIONS_H
#define WEIR_IEL_FUNCTIONS_H

#include "driver.h"

/* Fails, with the module's line, if its function is missing. Runs none of a library's code. */
weir_status_t function_check(const weir_module_t *module);

/* *library is NULL for a static one, and otherwise for dlclose(). */
weir_status_t function_load(const weir_module_t *module, IEL_module_fn **function, void **library);

/* Prints the names of the static functions. */
weir_status_t functions_list(void);

/* Calls `visit` with the name and the unrelocated address of each global function of an ELF file.
 */
typedef void symbol_fn(const char *name, uintptr_t address, void *context);
weir_status_t symbols_visit(const char *path, symbol_fn *visit, void *context);

#endif
