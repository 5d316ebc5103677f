#include "array/engine/bp/outlet.h"

#include <unistd.h>

static weir_status_t open_early(void *output)
{
    return bp_output_open(output);
}

static weir_status_t need_own(bp_outlet_t *outlet)
{
    opener_await(&outlet->opener);
    return bp_output_open(&outlet->own);
}

weir_status_t bp_outlet_open(bp_outlet_t *outlet, uint64_t file, uint64_t subfiles, bool is_new)
{
    outlet->own_file = file;
    TRY(bp_output_aim(&outlet->own, outlet->stem, subfiles ? file : WEIR_UNSET));
    outlet->own.creates = subfiles > 0;
    if (!is_new || subfiles <= 1)
        return need_own(outlet);
    opener_start(&outlet->opener, open_early, &outlet->own);
    return WEIR_OK;
}

weir_status_t bp_outlet_reach(bp_outlet_t *outlet, uint64_t file, bp_output_t **output)
{
    TRY(need_own(outlet));
    *output = file == outlet->own_file ? &outlet->own : &outlet->away;
    if (file != outlet->own_file && (outlet->away.fd < 0 || file != outlet->away_file)) {
        TRY(bp_output_aim(&outlet->away, outlet->stem, file));
        outlet->away_file = file;
    }
    return bp_output_open(*output);
}

double bp_outlet_probe(bp_outlet_t *outlet, uint64_t offset, bool durable)
{
    return need_own(outlet) == WEIR_OK ? bp_output_probe(&outlet->own, offset, durable) : 0;
}

void bp_outlet_settle(bp_outlet_t *outlet, bool published)
{
    opener_await(&outlet->opener);
    if (published)
        outlet->stem = outlet->lasting_stem;
    outlet->own.seconds = outlet->away.seconds = 0;
}

weir_status_t bp_outlet_finish(bp_outlet_t *outlet)
{
    TRY(need_own(outlet));
    int fd = outlet->own.fd;
    outlet->own.fd = -1;
    return close(fd) == 0 ? WEIR_OK : fail_errno("cannot write '%s'", outlet->own.path);
}

void bp_outlet_close(bp_outlet_t *outlet)
{
    opener_await(&outlet->opener);
    bp_output_close(&outlet->own);
    bp_output_close(&outlet->away);
}
