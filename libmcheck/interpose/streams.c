/* fclose, wrapped in case it closes the stream that the last checks will report to. */
#include "libmcheck/process/exit.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <stdio.h>
#include <unistd.h>

static int close_stream(FILE *stream)
{
    static void *cache;
    __typeof__(&fclose) libc_function = symbol_next_cached("fclose", &cache);
    if (stream == stderr || stream == stdout)
        exit_before_closing(stream == stderr ? STDERR_FILENO : STDOUT_FILENO, CALLER());
    return libc_function(stream);
}

EXPORT_AS(fclose, close_stream)
