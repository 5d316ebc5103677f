/* Takes an input as a directory's journal. What loads can be asked about each of its paths, and
 * comes back the same from its own snapshot. */
#include <stdlib.h>
#include <string.h>

#include "dir/folder/journal.h"
#include "fuzz.h"

static void ask(const ledger_t *ledger, weir_keeper_verb_t verb, const char *path)
{
    weir_keeper_answer_t answer = {0};
    ledger_describe(ledger, &(weir_keeper_request_t){.verb = verb, .path = path}, &answer);
    weir_buffer_free(&answer.records);
}

static void check_snapshot(const ledger_t *ledger)
{
    ledger_t *again = calloc(1, sizeof *again);
    weir_buffer_t first = {0}, second = {0};
    ledger_encode(ledger, &first);
    REQUIRE_OK(ledger_decode(again, buffer_contents(&first)));
    ledger_encode(again, &second);
    REQUIRE(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
    REQUIRE_EQUAL(again->bytes, ledger->bytes);
    weir_buffer_free(&first);
    weir_buffer_free(&second);
    ledger_free(again);
    free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fence_enter();
    void *bytes = sealed_copy(data, size, true);
    put_file(term_file(".", 1, "journal").s, bytes, size);
    free(bytes);
    ledger_t *ledger = calloc(1, sizeof *ledger);
    if (journal_load(".", ledger) == WEIR_OK) {
        ask(ledger, WEIR_KEEPER_LIST, "/");
        for (size_t i = 0; i < ledger->listings.count; i++)
            ask(ledger, WEIR_KEEPER_FETCH, ledger->listings.items[i]->path);
        check_snapshot(ledger);
    }
    ledger_free(ledger);
    free(ledger);
    fence_leave();
    return 0;
}
