#include "output.h"

weir_status_t output_open(output_t *output, const char *path, bool sync)
{
    output->id = -1;
    TRY(draft_open(&output->draft, path, sync));
    int id;
    TRY(check(nc_create(descriptor_path(output->draft.fd).s, NC_NETCDF4, &id), "cannot create",
              path));
    output->id = id;
    return WEIR_OK;
}

static weir_status_t flush(const output_t *output)
{
    TRY(check(nc_sync(output->id), "cannot write", output->draft.label));
    return draft_sync(&output->draft);
}

weir_status_t output_commit(output_t *output, uint64_t steps)
{
    TRY(flush(output));
    TRY(check(nc_put_att(output->id, NC_GLOBAL, UNCLOSED_MARK, NC_UINT64, 1, &steps),
              "cannot write", output->draft.label));
    TRY(flush(output));
    return draft_place(&output->draft);
}

static weir_status_t finish(output_t *output)
{
    int code =
        output->draft.temporary ? NC_NOERR : nc_del_att(output->id, NC_GLOBAL, UNCLOSED_MARK);
    int closing = nc_close(output->id);
    TRY(check(code != NC_NOERR ? code : closing, "cannot finish", output->draft.label));
    return draft_finish(&output->draft);
}

weir_status_t output_close(output_t *output, bool finished)
{
    weir_status_t status = finished ? finish(output) : WEIR_OK;
    if (!finished && output->id >= 0)
        nc_close(output->id);
    draft_close(&output->draft);
    return status;
}
