#include "types.h"

static const nc_type stored[] = {
    [WEIR_I8] = NC_BYTE,    [WEIR_I16] = NC_SHORT,     [WEIR_I32] = NC_INT,
    [WEIR_I64] = NC_INT64,  [WEIR_U8] = NC_UBYTE,      [WEIR_U16] = NC_USHORT,
    [WEIR_U32] = NC_UINT,   [WEIR_U64] = NC_UINT64,    [WEIR_F32] = NC_FLOAT,
    [WEIR_F64] = NC_DOUBLE, [WEIR_STRING] = NC_STRING, [WEIR_CHAR] = NC_CHAR,
};

weir_type_t type_from_netcdf(nc_type type)
{
    for (weir_type_t known = WEIR_I8; known <= WEIR_CHAR; known++)
        if (type != NC_NAT && stored[known] == type)
            return known;
    return (weir_type_t)0;
}

nc_type type_to_netcdf(weir_type_t type)
{
    return stored[type_of_part(type)];
}
