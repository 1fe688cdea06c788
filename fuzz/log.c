/* Fuzzes `heapward symbolize`.  An input is a log; one with no frames in it must come out as it went in. */
#include "cli/base/encoding.h"
#include "cli/output/run/log_text.h"
#include "fuzz/harness.h"
#include "fuzz/streams.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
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
    return 0;
}
