#include "libmcheck/rt/assert.h"

#include "libmcheck/rt/text/text.h"

_Noreturn void assertion_failed(const char *condition, const char *file, unsigned line)
{
    text_to_stderr("%s:%u: assertion failed: %s\n", file, line, condition);
    __builtin_trap();
}
