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
#define LINE_START "site-1 "
#define LARGEST_FILE MIB

enum { FIELDS = 7, LINE_SIZE = 160 };

/* Under the lock of the findings. */
static struct suspect unsaved[MOST_SUSPECTS];
static size_t unsaved_count;

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static bool parse_line(const char *next, struct suspect *suspect)
{
    uint64_t fields[FIELDS];
    for (size_t i = 0, length; i < FIELDS; i++, next += length) {
        while (is_blank(*next))
            next++;
        for (length = 0; next[length] && !is_blank(next[length]);)
            length++;
        if (!parse_number(next, length, &fields[i]))
            return false;
    }
    *suspect = (struct suspect){
        fields[0], (uint32_t)fields[1], (uint32_t)fields[2], fields[3], fields[4], fields[5], fields[6]};
    return fields[1] >= 1 && fields[1] <= SITE_DEPTH && suspect->padding >= 1 &&
           suspect->padding <= MOST_PADDING;
}

bool learning_start(const char *path, struct text *error)
{
    char *text = *path ? os_map(LARGEST_FILE) : NULL;
    long length = text ? os_read_file(path, text, LARGEST_FILE) : *path ? -ENOMEM : 0;
    /* Any other line is passed over: a process may have been killed half way through one, and a service must
     * still start. */
    for (char *line = text, *end; length > 0 && line < text + length; line = end + 1) {
        for (end = line; end < text + length && *end != '\n';)
            end++;
        *end = '\0';
        struct suspect suspect;
        const char *fields = string_after_prefix(line, LINE_START);
        if (fields && parse_line(fields, &suspect))
            suspects_add(&suspect, NULL);
    }
    if (text)
        os_unmap(text, LARGEST_FILE);
    if (length >= 0 || length == -ENOENT)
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
        unsaved[unsaved_count++] = suspect;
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
    text_format(&line, LINE_START "0x%lx %u 0x%x %lu 0x%lx %lu %d\n", suspect->fingerprint, suspect->depth,
                suspect->page_offset, suspect->smallest, suspect->largest, suspect->padding,
                suspect->is_used_after_free);
    text_flush(&line);
    os_close(file);
}

void learning_apply(void)
{
    for (;;) {
        lock_rank(RANK_FINDINGS);
        struct suspect suspect = unsaved_count > 0 ? unsaved[--unsaved_count] : (struct suspect){0};
        unlock_rank(RANK_FINDINGS);
        if (suspect.depth == 0)
            return;
        sets_expire();
        threads_close_gates(false);
        if (options->learned_sites[0])
            save(&suspect);
    }
}
