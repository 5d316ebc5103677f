/* Queries. No method is available and every call is refused; <weir/query.h> does this job. */
#ifndef WEIR_ADIOS_QUERY_H
#define WEIR_ADIOS_QUERY_H

#include "adios_read_v2.h"

enum ADIOS_QUERY_METHOD {
    ADIOS_QUERY_METHOD_MINMAX,
    ADIOS_QUERY_METHOD_FASTBIT,
    ADIOS_QUERY_METHOD_ALACRITY,
    ADIOS_QUERY_METHOD_UNKNOWN,
    ADIOS_QUERY_METHOD_COUNT = ADIOS_QUERY_METHOD_UNKNOWN
};
enum ADIOS_PREDICATE_MODE { ADIOS_LT, ADIOS_LTEQ, ADIOS_GT, ADIOS_GTEQ, ADIOS_EQ, ADIOS_NE };
enum ADIOS_CLAUSE_OP_MODE { ADIOS_QUERY_OP_AND, ADIOS_QUERY_OP_OR };
enum ADIOS_QUERY_RESULT_STATUS {
    ADIOS_QUERY_RESULT_ERROR = -1,
    ADIOS_QUERY_NO_MORE_RESULTS,
    ADIOS_QUERY_HAS_MORE_RESULTS
};

typedef struct {
    char *condition, *varName;
    ADIOS_SELECTION *sel;
    ADIOS_VARINFO *varinfo;
    ADIOS_FILE *file;
    enum ADIOS_QUERY_METHOD method;
} ADIOS_QUERY;

typedef struct {
    enum ADIOS_QUERY_METHOD method_used;
    enum ADIOS_QUERY_RESULT_STATUS status;
    int nselections;
    ADIOS_SELECTION *selections;
    uint64_t npoints;
} ADIOS_QUERY_RESULT;

typedef struct {
    int nmethods;
    char **name;
    enum ADIOS_QUERY_METHOD *methodID;
} ADIOS_AVAILABLE_QUERY_METHODS;

WEIR_ADIOS1_API int adios_query_is_method_available(enum ADIOS_QUERY_METHOD method);
WEIR_ADIOS1_API ADIOS_AVAILABLE_QUERY_METHODS *adios_available_query_methods(void);
WEIR_ADIOS1_API void adios_available_query_methods_free(ADIOS_AVAILABLE_QUERY_METHODS *methods);

WEIR_ADIOS1_API ADIOS_QUERY *adios_query_create(ADIOS_FILE *file, ADIOS_SELECTION *within,
                                                const char *name,
                                                enum ADIOS_PREDICATE_MODE comparison,
                                                const char *value);
WEIR_ADIOS1_API ADIOS_QUERY *adios_query_combine(ADIOS_QUERY *left, enum ADIOS_CLAUSE_OP_MODE how,
                                                 ADIOS_QUERY *right);
WEIR_ADIOS1_API void adios_query_set_method(ADIOS_QUERY *query, enum ADIOS_QUERY_METHOD method);
WEIR_ADIOS1_API int64_t adios_query_estimate(ADIOS_QUERY *query, int step);
/* Gives ADIOS_QUERY_RESULT_ERROR, in a result that the caller frees. */
WEIR_ADIOS1_API ADIOS_QUERY_RESULT *
adios_query_evaluate(ADIOS_QUERY *query, ADIOS_SELECTION *within, int step, uint64_t most);
WEIR_ADIOS1_API int adios_query_read_boundingbox(ADIOS_FILE *file, ADIOS_QUERY *query,
                                                 const char *name, int step, unsigned count,
                                                 ADIOS_SELECTION *selections, ADIOS_SELECTION *box,
                                                 void *data);
WEIR_ADIOS1_API enum ADIOS_PREDICATE_MODE adios_query_getOp(const char *text);
WEIR_ADIOS1_API void adios_query_free(ADIOS_QUERY *query);

#endif
