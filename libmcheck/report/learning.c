#include "libmcheck/report/learning.h"

#include "libmcheck/cache/threads.h"
#include "libmcheck/guard/suspects.h"
#include "libmcheck/options/options.h"
#include "libmcheck/report/findings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/text/option.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* A line is this word, which gives the format's version, and then the fields of a struct suspect in order. */
#define LINE_START "site-1"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { FIELDS = 7, LINE_SIZE = 160, LARGEST_FILE = 256 << 20 };

/* Changed under the lock of the findings.  Relaxed: a thread needs to see only what it has added itself. */
static struct suspect unsaved[MOST_SUSPECTS];
static size_t unsaved_count;

/* The file's last line had no newline, so the next must not be joined to it. */
static bool ends_in_mid_line;

static const char *skip_blanks(const char *next)
{
    while (*next == ' ' || *next == '\t')
        next++;
    return next;
}

static bool is_at_end(const char *next)
{
    return *next == '\n' || *next == '\r' || *next == '#';
}

/* The line ends with a newline. */
static bool parse_line(const char *line, struct suspect *suspect)
{
    uint64_t fields[FIELDS];
    const char *next = string_after_prefix(line, LINE_START);
    for (size_t i = 0; next && i < FIELDS; i++) {
        const char *digits = skip_blanks(next);
        bool is_apart = digits > next;
        for (next = digits; !is_at_end(next) && skip_blanks(next) == next;)
            next++;
        if (!is_apart || !parse_number(digits, (size_t)(next - digits), &fields[i]))
            return false;
    }
    if (!next || !is_at_end(skip_blanks(next)))
        return false;
    *suspect = (struct suspect){
        fields[0], (uint32_t)fields[1], (uint32_t)fields[2], fields[3], fields[4], fields[5], fields[6]};
    return fields[1] >= 1 && fields[1] <= SITE_DEPTH && suspect->padding >= 1 &&
           suspect->padding <= MOST_PADDING;
}

/* A bad line is no error: a process may have been killed half way through one, and a service must start. */
static void parse_file(char *text, char *end)
{
    size_t first_bad = 0;
    ends_in_mid_line = end > text && end[-1] != '\n';
    *end = '\n';
    const char *line = string_after_prefix(text, BYTE_ORDER_MARK) ?: text;
    for (size_t number = 1; line < end; number += *line++ == '\n') {
        struct suspect suspect;
        line = skip_blanks(line);
        if (parse_line(line, &suspect))
            suspects_inherit(&suspect);
        else if (!is_at_end(line) && first_bad == 0)
            first_bad = number;
        while (*line != '\n' && *line != '\r')
            line++;
    }
    if (first_bad > 0)
        text_to_stderr("==%u==libmcheck: line %lu of learned_sites is ignored: expected " LINE_START
                       " and seven numbers, or a comment, in UTF-8\n",
                       os_process_id(), first_bad);
}

bool learning_start(const char *path, struct text *error)
{
    long size = *path ? os_file_size(path) : -ENOENT;
    if (size == -ENOENT)
        return true;
    char *text = size >= 0 && size <= LARGEST_FILE ? os_map((size_t)size + 1) : NULL;
    long length = text ? os_read_file(path, text, (size_t)size + 1) : size < 0 ? size : -EFBIG;
    if (length >= 0)
        parse_file(text, text + length);
    if (text)
        os_unmap(text, (size_t)size + 1);
    if (length >= 0)
        return true;
    text_escaped(error, path, SIZE_MAX);
    text_format(error, ": cannot read this file of learned sites (errno %ld)", -length);
    return false;
}

static bool note_block(const struct finding *finding, const struct block_record *block, bool to_catch)
{
    struct suspect suspect;
    if (!suspect_from(finding, block, &suspect))
        return false;
    lock_rank(RANK_FINDINGS);
    enum suspicion suspicion = suspects_add(&suspect, to_catch ? finding : NULL);
    if (suspicion == SUSPICION_IS_NEW && unsaved_count < MOST_SUSPECTS)
        unsaved[__atomic_fetch_add(&unsaved_count, 1, __ATOMIC_RELAXED)] = suspect;
    unlock_rank(RANK_FINDINGS);
    return suspicion != SUSPICION_HAS_NO_ROOM;
}

bool learning_note(const struct finding *finding, bool to_catch)
{
    if (finding->flags & FINDING_NEIGHBOUR_SUSPECT) {
        struct finding other = *finding;
        other.kind =
            finding->neighbour.address < finding->block.address ? FINDING_OVERFLOW : FINDING_UNDERFLOW;
        note_block(&other, &finding->neighbour, to_catch);
    }
    return note_block(finding, &finding->block, to_catch);
}

/* One write a line, so that the workers of a service can share the file. */
static void save(const struct suspect *suspect)
{
    int file = os_open(options->learned_sites, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (file < 0) {
        text_to_stderr("==%u==libmcheck: cannot write to the file of learned_sites (errno %d)\n",
                       os_process_id(), -file);
        return;
    }
    char buffer[LINE_SIZE];
    struct text line = TEXT_TO_DESCRIPTOR(buffer, file);
    if (__atomic_exchange_n(&ends_in_mid_line, false, __ATOMIC_RELAXED))
        text_add(&line, "\n");
    text_format(&line, LINE_START " 0x%lx %u 0x%x %lu 0x%lx %lu %d\n", suspect->fingerprint, suspect->depth,
                suspect->page_offset, suspect->smallest, suspect->largest, suspect->padding,
                suspect->is_used_after_free);
    text_flush(&line);
    os_close(file);
}

void learning_apply(void)
{
    while (__atomic_load_n(&unsaved_count, __ATOMIC_RELAXED) > 0) {
        signal_mask mask = findings_hold();
        struct suspect suspect = {0};
        if (unsaved_count > 0)
            suspect = unsaved[__atomic_sub_fetch(&unsaved_count, 1, __ATOMIC_RELAXED)];
        findings_release(mask);
        if (suspect.depth == 0)
            return;
        sets_expire();
        threads_close_gates(false);
        if (options->learned_sites[0])
            save(&suspect);
    }
}
