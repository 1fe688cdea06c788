#include "libmcheck/report/journal_writer.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/text/text.h"

#include <fcntl.h>

/* What follows `label` in a file, or an empty string. */
static const char *read_field(const char *path, const char *label, char *scratch, size_t size)
{
    if (os_read_file(path, scratch, size) <= 0)
        return "";
    const char *field = NULL;
    for (const char *next = scratch; *next; next++)
        field = string_after_prefix(next, label) ?: field;
    return field ?: "";
}

/* Reads the next word of a line.  It is 0 if that is no number, or if there is none. */
static uint64_t take_number(const char **text)
{
    uint64_t number = 0;
    while (**text == ' ' || **text == '\t')
        ++*text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    while (**text > ' ')
        ++*text;
    return number;
}

/* By way of fdinfo, since a sandbox may kill for readlink or stat.  Linux has told it there since 5.14. */
static uint32_t read_namespace(char *scratch, size_t size)
{
    int descriptor = os_open("/proc/self/ns/pid", O_RDONLY, 0);
    if (descriptor < 0)
        return 0;
    char buffer[sizeof "/proc/self/fdinfo/2147483647"];
    struct text path = TEXT_IN(buffer);
    text_format(&path, "/proc/self/fdinfo/%d", descriptor);
    const char *inode = read_field(text_string(&path), "\nino:", scratch, size);
    os_close(descriptor);
    return (uint32_t)take_number(&inode);
}

/* NSpid lists the process's IDs from the namespace of /proc inwards. */
static uint32_t read_outer_id(char *scratch, size_t size)
{
    const char *ids = read_field("/proc/self/status", "\nNSpid:", scratch, size);
    uint64_t outer = 0;
    for (uint64_t id = take_number(&ids), inner; (inner = take_number(&ids)) != 0; id = inner)
        outer = id;
    return (uint32_t)outer;
}

static uint32_t read_start_time(char *scratch, size_t size)
{
    enum { FIELDS_BETWEEN_NAME_AND_START_TIME = 19 };
    const char *fields = read_field("/proc/self/stat", ")", scratch, size);
    for (unsigned i = 0; i < FIELDS_BETWEEN_NAME_AND_START_TIME; i++)
        take_number(&fields);
    return (uint32_t)take_number(&fields);
}

struct journal_writer journal_writer_identify(const struct journal_writer *parent, char *scratch, size_t size)
{
    struct journal_writer writer = {
        .own = {os_process_id(), read_namespace(scratch, size)},
        .start_time = read_start_time(scratch, size),
    };
    /* A child in its parent's namespace is known to that by its own ID. */
    if (writer.own.namespace == 0 || writer.own.namespace != parent->own.namespace)
        writer.outer = (struct journal_pid){read_outer_id(scratch, size), parent->own.namespace};
    return writer;
}
