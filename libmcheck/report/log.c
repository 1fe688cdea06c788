#include "libmcheck/report/log.h"

#include "libmcheck/options/options.h"
#include "libmcheck/rt/os/host.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/system_log.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/syslog.h>
#include <unistd.h>

/* Static, because the thread's stack may be tiny; large, so that a report is one write and another
 * process's lines do not fall inside it. */
static char output[64 * KIB];

static int file = -1, kept_stream = -1;
static char host[HOST_NAME_MAX + 1];

void log_start(void)
{
    os_write_host_name(&TEXT_IN(host));
}

const char *log_host(void)
{
    return host;
}

const struct loaded_module *log_program(void)
{
    return module_find(os_auxiliary(AT_ENTRY));
}

void log_write_build_id(struct text *text, const char *before, const struct loaded_module *module,
                        const char *after)
{
    text_add(text, before);
    for (unsigned i = 0; i < module->build_id_length; i++)
        text_format(text, "%02x", module->build_id[i]);
    text_add(text, after);
}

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

/* RFC 3164's tag ends at the first odd character, and whatever followed would be taken for the message. */
static void write_syslog_tag(struct text *text)
{
    enum { LONGEST_TAG = 32 };
    const struct loaded_module *program = log_program();
    const char *name = program ? module_name(program) : "libmcheck";
    for (size_t i = 0; i < LONGEST_TAG && name[i]; i++) {
        bool is_plain = name[i] > ' ' && name[i] <= '~' && name[i] != ':' && name[i] != '[';
        text_format(text, "%c", is_plain ? name[i] : '_');
    }
}

/* A report goes in as few messages as it can, since the daemon's queue may hold only ten.  A message of
 * several lines is kept below the size at which rsyslog cuts it. */
static void send_to_syslog(const char *bytes, size_t size)
{
    enum { LONGEST_MESSAGE = 7 * KIB };
    char buffer[64];
    struct text header = TEXT_IN(buffer);
    text_format(&header, "<%d>", LOG_USER | LOG_ERR);
    write_syslog_tag(&header);
    text_format(&header, "[%u]: ", os_process_id());
    for (size_t start = 0, end; start < size; start = end + 1) {
        end = size;
        for (size_t at = start; at < size && (end == size || at - start <= LONGEST_MESSAGE); at++)
            end = bytes[at] == '\n' ? at : end;
        os_send_to_syslog(text_string(&header), bytes + start, end - start);
    }
}

static void drain(void *descriptor, const char *bytes, size_t size)
{
    if (options->log_to_syslog)
        send_to_syslog(bytes, size);
    text_drain_descriptor(descriptor, bytes, size);
}

struct text log_open(void)
{
    int descriptor = options->log_stream == LOG_TO_FILE ? open_file() : stream();
    struct text text = TEXT_TO_DESCRIPTOR(output, descriptor);
    text.drain = drain;
    return text;
}

bool log_may_hold_heap_bytes(void)
{
    return !options->log_to_syslog && (file < 0 || os_file_is_private(file));
}

void log_close(struct text *text)
{
    text_flush(text);
    if (file >= 0)
        os_close(file);
    file = -1;
}
