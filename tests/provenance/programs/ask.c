/* ask TOPIC AFTER OFFSET LIMIT NEWEST_FIRST [LOCATION VARIABLE]: what `weir prov` has no flags for.
 */
#include <stdio.h>
#include <stdlib.h>

#include <weir/provenance.h>

int main(int argc, char **argv)
{
    uint64_t numbers[5] = {0};
    for (int i = 1; i < argc && i <= 5; i++)
        numbers[i - 1] = strtoull(argv[i], NULL, 10);
    weir_buffer_t json = {0};
    weir_status_t status = weir_provenance(
        ".", (weir_topic_t)numbers[0],
        WEIR_QUESTION(.location = argc > 7 ? argv[6] : NULL, .variable = argc > 7 ? argv[7] : NULL,
                      .newest_first = numbers[4], .after = numbers[1], .offset = numbers[2],
                      .limit = numbers[3]),
        &json);
    if (status == WEIR_OK)
        fwrite(json.data, 1, json.size, stdout);
    else
        fprintf(stderr, "%s\n", weir_last_error());
    weir_buffer_free(&json);
    return status != WEIR_OK;
}
