/* The calls that Weir refuses. They exist so that a program which has them still links. */
#include "core.h"
#include "outcome.h"

#include "adios.h"
#include "adios_query.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REFUSE(instead)                                                                            \
    report(fail(err_operation_not_supported, "%s() is not supported; %s", __func__, instead))

static const char for_queries[] = "use weir_query() of <weir/query.h>, or `weir query`";
static const char for_transforms[] = "Weir undoes a transform as it reads";
static const char for_series[] =
    "compute it from the figures of each step, which adios_inq_var_stat() gives";
static const char for_order[] = "Weir gives dimensions in the order of the calling language";

void adios_timing_write_xml(int64_t file, const char *name)
{
    REFUSE("a .weir file keeps a profile of its run, which `weir ls --profile` shows");
}

ADIOS_LINK *adios_inq_link_byid(ADIOS_FILE *file, int id)
{
    REFUSE("read the link's attributes with adios_get_attr()");
    return NULL;
}

void adios_free_linkinfo(ADIOS_LINK *link)
{
}

void adios_reset_dimension_order(ADIOS_FILE *file, int is_fortran)
{
    REFUSE(for_order);
}

void adios_reset_dimension_order_v1(ADIOS_FILE_V1 *file, int is_fortran)
{
    adios_reset_dimension_order(NULL, is_fortran);
}

int adios_read_get_dimension_order(ADIOS_FILE *file)
{
    return REFUSE(for_order);
}

double adios_stat_cor(ADIOS_VARINFO *x, ADIOS_VARINFO *y, const char *figure, uint32_t first,
                      uint32_t last, uint32_t lag)
{
    REFUSE(for_series);
    return 0;
}

double adios_stat_cov(ADIOS_VARINFO *x, ADIOS_VARINFO *y, const char *figure, uint32_t first,
                      uint32_t last, uint32_t lag)
{
    REFUSE(for_series);
    return 0;
}

double adios_stat_cor_v1(ADIOS_VARINFO_V1 *x, ADIOS_VARINFO_V1 *y, const char *figure,
                         uint32_t first, uint32_t last, uint32_t lag)
{
    return adios_stat_cor(NULL, NULL, figure, first, last, lag);
}

double adios_stat_cov_v1(ADIOS_VARINFO_V1 *x, ADIOS_VARINFO_V1 *y, const char *figure,
                         uint32_t first, uint32_t last, uint32_t lag)
{
    return adios_stat_cov(NULL, NULL, figure, first, last, lag);
}

/* ---- Transformed bytes ---- */

const data_view_t LOGICAL_DATA_VIEW = &LOGICAL_DATA_VIEW;
const data_view_t PHYSICAL_DATA_VIEW = &PHYSICAL_DATA_VIEW;
const adios_transform_type_t NO_TRANSFORM = 0;

data_view_t adios_read_set_data_view(ADIOS_FILE *file, data_view_t view)
{
    if (view != LOGICAL_DATA_VIEW)
        REFUSE(for_transforms);
    return LOGICAL_DATA_VIEW;
}

ADIOS_VARTRANSFORM *adios_inq_var_transform(const ADIOS_FILE *file, const ADIOS_VARINFO *info)
{
    REFUSE(for_transforms);
    return NULL;
}

void adios_free_var_transform(ADIOS_VARTRANSFORM *transform)
{
}

adios_transform_type_t adios_get_transform_type_by_uid(const char *name)
{
    REFUSE(for_transforms);
    return -1;
}

ADIOS_PG_INTERSECTIONS *adios_find_intersecting_pgs(const ADIOS_FILE *file, int id,
                                                    const ADIOS_SELECTION *selection,
                                                    int first_step, int steps)
{
    REFUSE("adios_inq_var_blockinfo() gives the blocks");
    return NULL;
}

void adios_free_pg_intersections(ADIOS_PG_INTERSECTIONS **intersections)
{
}

/* ---- Queries ---- */

int adios_query_is_method_available(enum ADIOS_QUERY_METHOD method)
{
    return false;
}

ADIOS_AVAILABLE_QUERY_METHODS *adios_available_query_methods(void)
{
    return zeroed(1, sizeof(ADIOS_AVAILABLE_QUERY_METHODS));
}

void adios_available_query_methods_free(ADIOS_AVAILABLE_QUERY_METHODS *methods)
{
    free(methods);
}

ADIOS_QUERY *adios_query_create(ADIOS_FILE *file, ADIOS_SELECTION *within, const char *name,
                                enum ADIOS_PREDICATE_MODE comparison, const char *value)
{
    REFUSE(for_queries);
    return NULL;
}

ADIOS_QUERY *adios_query_combine(ADIOS_QUERY *left, enum ADIOS_CLAUSE_OP_MODE how,
                                 ADIOS_QUERY *right)
{
    REFUSE(for_queries);
    return NULL;
}

void adios_query_set_method(ADIOS_QUERY *query, enum ADIOS_QUERY_METHOD method)
{
    REFUSE(for_queries);
}

int64_t adios_query_estimate(ADIOS_QUERY *query, int step)
{
    return REFUSE(for_queries);
}

ADIOS_QUERY_RESULT *adios_query_evaluate(ADIOS_QUERY *query, ADIOS_SELECTION *within, int step,
                                         uint64_t most)
{
    REFUSE(for_queries);
    ADIOS_QUERY_RESULT result = {.method_used = ADIOS_QUERY_METHOD_UNKNOWN,
                                 .status = ADIOS_QUERY_RESULT_ERROR};
    return copy_of(&result, sizeof result);
}

int adios_query_read_boundingbox(ADIOS_FILE *file, ADIOS_QUERY *query, const char *name, int step,
                                 unsigned count, ADIOS_SELECTION *selections, ADIOS_SELECTION *box,
                                 void *data)
{
    return REFUSE(for_queries);
}

enum ADIOS_PREDICATE_MODE adios_query_getOp(const char *text)
{
    REFUSE(for_queries);
    return ADIOS_EQ;
}

void adios_query_free(ADIOS_QUERY *query)
{
}
