/* Fuzzes what the two libraries read from the environment.  An input is the value of every such variable. */
#include "libmcheck/options/options.h"

#include "fuzz/harness.h"
#include "fuzz/require.h"
#include "libmcheck/options/glibc.h"
#include "libmtrace/options.h"

#include <setjmp.h>
#include <string.h>

static char *value;
static jmp_buf refusal;

/* The linker's --wrap sends the libraries' calls to these two. */

const char *__wrap_os_environment(const char *name)
{
    return value;
}

_Noreturn void __wrap_os_exit(int status)
{
    longjmp(refusal, 1);
}

static void discard(void *context, const char *bytes, size_t size)
{
}

static void read_mcheck_options(void)
{
    static struct options values;
    char buffer[400];
    struct text text = TEXT_IN(buffer);
    options_reset(&values);
    if (!options_apply(&values, value, &text) || !options_finish(&values, &text)) {
        const char *message = text_string(&text);
        REQUIRE(message[0] && !strpbrk(message, "\n\r\033"), "an error is one plain line, unlike '%s'",
                message);
        return;
    }
    struct settings chosen = options_to_settings(&values, glibc_level());
    glibc_read_environment(&chosen);
    REQUIRE(chosen.level <= LEVEL_GUARD && is_power_of_two(chosen.guard_alignment), "from '%s'", value);
    options = &values;
    text.drain = discard;
    options_describe(&chosen, true, &text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    value = calloc(size + 1, 1);
    memcpy(value, data, size);
    read_mcheck_options();
    trace_options = (struct trace_options){0};
    if (setjmp(refusal) == 0)
        trace_options_load();
    free(value);
    return 0;
}
