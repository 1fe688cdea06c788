/* Fuzzes `heapward symbolize` and `heapward triage`.  An input is a log or a JSON report; one with no frames
 * in it must come out of the first as it went in. */
#include "cli/base/encoding.h"
#include "cli/output/run/log_text.h"
#include "cli/output/triage/triage_report.h"
#include "cli/triage/from_json.h"
#include "cli/triage/from_log.h"
#include "fuzz/harness.h"
#include "fuzz/streams.h"

#include <string.h>

static void symbolize(const uint8_t *data, size_t size)
{
    char *copy;
    size_t copy_size;
    uint64_t places;
    FILE *log = fdopen(file_holding(data, size), "r"), *out = open_memstream(&copy, &copy_size);
    g_autoptr(Symbols) symbols = symbols_new(NULL, NULL);
    bool copied = print_symbolized_log(out, log, symbols, &places, NULL);
    fclose(log);
    fclose(out);
    if (!encoding_is_wide((const char *)data, size))
        REQUIRE(copied && (places > 0 || (copy_size == size && memcmp(copy, data, size) == 0)),
                "%zu bytes became %zu", size, copy_size);
    free(copy);
}

/* It is read as two inputs, so that there are copies to tell apart. */
static void add_up(const uint8_t *data, size_t size)
{
    g_autoptr(Tally) tally = tally_new(NULL, NULL);
    GPtrArray *inputs = inputs_list((char *[]){"-", "/dev/null", NULL});
    for (unsigned i = 0; i < inputs->len; i++) {
        FILE *file = fdopen(file_holding(data, size), "r");
        struct reading reading = {tally, inputs->pdata[i]};
        (starts_like_report((const char *)data, size) ? read_report : read_log)(&reading, file, NULL);
        fclose(file);
    }
    g_autoptr(Triage) triage = triage_conclude(inputs, tally);
    for (unsigned i = 0; i < triage->bugs->len; i++) {
        const struct bug *bug = triage->bugs->pdata[i];
        REQUIRE(bug->finding->facts.count > 0 && bug->processes->len > 0 && bug->first_seen <= bug->last_seen,
                "bug %u never happened", i);
    }
    print_triage(nowhere(), triage, 0);
    print_triage_json(nowhere(), triage);
    print_triage_page(nowhere(), triage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    symbolize(data, size);
    add_up(data, size);
    return 0;
}
