/* The main function of every harness.  It runs the files that it is given; or, built by AFL++ and given
 * none, whatever AFL++ sends, many inputs to a process. */
#include "fuzz/harness.h"
#include "fuzz/require.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A buffer of the exact size, so that AddressSanitizer sees any read past the input. */
static void run_bytes(const uint8_t *bytes, size_t size)
{
    uint8_t *copy = malloc(size);
    REQUIRE(copy, "no memory for %zu bytes", size);
    LLVMFuzzerTestOneInput(memcpy(copy, bytes, size), size);
    free(copy);
}

static void run_file(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "rbe");
    if (!file || fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) {
        fprintf(stderr, "cannot read %s: %s\n", path, file ? "not a file" : strerror(errno));
        exit(2);
    }
    uint8_t *bytes = malloc((size_t)status.st_size);
    size_t size = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    run_bytes(bytes, size);
    free(bytes);
}

#ifdef __AFL_FUZZ_TESTCASE_LEN
__AFL_FUZZ_INIT()

static int run_without_files(const char *program)
{
    enum { INPUTS_PER_PROCESS = 1000 };
    __AFL_INIT();
    const uint8_t *bytes = __AFL_FUZZ_TESTCASE_BUF;
    while (__AFL_LOOP(INPUTS_PER_PROCESS))
        run_bytes(bytes, __AFL_FUZZ_TESTCASE_LEN);
    return 0;
}
#else
static int run_without_files(const char *program)
{
    fprintf(stderr, "usage: %s INPUT...\n", program);
    return 2;
}
#endif

int main(int count, char **words)
{
    if (count < 2)
        return run_without_files(words[0]);
    for (int i = 1; i < count; i++)
        run_file(words[i]);
    return 0;
}
