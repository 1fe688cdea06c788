#include "libmcheck/report/log.h"

#include "libmcheck/options/options.h"
#include "libmcheck/rt/os/os.h"

#include <fcntl.h>
#include <unistd.h>

/* Static, because the thread's stack may be tiny; large, so that a report is one write and another
 * process's lines do not fall inside it. */
static char output[16 * KIB];

static int file = -1, kept_stream = -1;

static int open_file(void)
{
    struct text path = TEXT_IN(output);
    text_format(&path, "%s.%u", options->log_path, os_process_id());
    file = os_open(text_string(&path), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (file >= 0)
        return file;
    text_to_stderr("==%u==libmcheck: cannot write to the log_path (errno %d), so here is the report\n",
                   os_process_id(), -file);
    return STDERR_FILENO;
}

void log_keep_stream(void)
{
    int copy = os_duplicate(options->log_stream, STDERR_FILENO + 1);
    if (copy >= 0)
        __atomic_store_n(&kept_stream, copy, __ATOMIC_RELAXED);
}

static int stream(void)
{
    int kept = __atomic_load_n(&kept_stream, __ATOMIC_RELAXED);
    return kept >= 0 ? kept : options->log_stream;
}

struct text log_open(void)
{
    int descriptor = options->log_stream == LOG_TO_FILE ? open_file() : stream();
    return TEXT_TO_DESCRIPTOR(output, descriptor);
}

bool log_may_hold_heap_bytes(void)
{
    return file < 0 || os_file_is_private(file);
}

void log_close(struct text *text)
{
    text_flush(text);
    if (file >= 0)
        os_close(file);
    file = -1;
}
