#include "cli/triage/from_log.h"

#include "cli/triage/from_json.h"
#include "cli/triage/text_report.h"

#include <inttypes.h>
#include <string.h>

/* Reports whose lines may be mixed up with each other's. */
enum { MOST_OPEN_REPORTS = 256 };

struct log {
    const struct reading *reading;
    struct log_reader *places;
    GPtrArray *open;      /* of struct text_report, oldest first */
    GHashTable *reported; /* from key_of to a GSList of struct reported, newest first */
    bool has_nul;
};

/* A report that repeats may yet refer to. */
struct reported {
    struct occurrence *occurrence;
    unsigned number; /* or 0 */
    bool has_final_count;
};

static char *key_of(const struct resolved_finding *finding)
{
    return g_strdup_printf("%u %u %" PRIx64, finding->process, finding->facts.kind, finding->facts.address);
}

static void free_reported(void *list)
{
    g_slist_free_full(list, g_free);
}

static void add_sighting(struct log *log, const struct sighting *sighting, unsigned number)
{
    char *key = key_of(sighting->finding);
    struct reported reported = {.occurrence = tally_add(log->reading, sighting), .number = number};
    void *old_key = NULL, *list = NULL;
    g_hash_table_steal_extended(log->reported, key, &old_key, &list);
    g_free(old_key);
    g_hash_table_insert(log->reported, key, g_slist_prepend(list, g_memdup2(&reported, sizeof reported)));
}

/* The count at exit has no number.  Those come in the order of their reports, and only for one that recurred.
 */
static struct reported *find_reported(GSList *list, const struct sighting *repeat, unsigned number)
{
    struct reported *found = NULL;
    for (unsigned i = 0; list && i < MOST_OPEN_REPORTS; list = list->next, i++) {
        struct reported *candidate = list->data;
        const struct occurrence *seen = candidate->occurrence;
        if (candidate->has_final_count || (repeat->host && seen->host && repeat->host != seen->host))
            continue;
        if (number != 0 && (candidate->number == number || candidate->number == 0))
            return candidate;
        if (number == 0 && seen->count <= repeat->finding->facts.count &&
            (!found || seen->count > 1 || found->occurrence->count == 1))
            found = candidate;
    }
    return found;
}

static void add_repeat(struct log *log, struct sighting *repeat, unsigned number)
{
    g_autofree char *key = key_of(repeat->finding);
    struct reported *reported = find_reported(g_hash_table_lookup(log->reported, key), repeat, number);
    if (!reported) {
        resolved_finding_note(repeat->finding, "Only its repeats are here. Its report is in an earlier log.");
        add_sighting(log, repeat, number);
        return;
    }
    struct occurrence *seen = reported->occurrence;
    occurrence_raise(seen, repeat->finding->facts.count, repeat->time);
    reported->has_final_count = number == 0;
    resolved_finding_free(repeat->finding);
    g_free(repeat->event);
}

static void note_unreported(const struct log *log, const char *notice)
{
    if (notice && strstr(notice, " more findings came after the first "))
        input_note_gap(log->reading->input, "A process had more findings than it could report.");
}

static void take_record(struct log *log, const json_t *record)
{
    const char *type = json_string_value(json_object_get(record, "type"));
    bool is_repeat = g_strcmp0(type, "repeat") == 0;
    unsigned number = (unsigned)log_json_number(record, "report");
    struct sighting sighting;
    if (!is_repeat && g_strcmp0(type, "finding") != 0)
        note_unreported(log, json_string_value(json_object_get(record, "message")));
    else if (!sighting_from_json(&sighting, record, is_repeat ? SOURCE_REPEAT : SOURCE_LOG))
        input_note_gap(log->reading->input, "It has a kind of finding that this version does not know.");
    else if (is_repeat)
        add_repeat(log, &sighting, number);
    else
        add_sighting(log, &sighting, number);
}

static void close_report(struct log *log, unsigned index)
{
    struct text_report *report = g_ptr_array_steal_index(log->open, index);
    add_sighting(log, &report->sighting, report->number);
    text_report_free(report);
}

/* The one that a line most likely belongs to: by its prefix, or else the latest. */
static unsigned choose_report(const struct log *log, const char *line)
{
    unsigned chosen = 0;
    uint64_t best = 0;
    for (unsigned i = 0; i < log->open->len; i++) {
        uint64_t likeness = text_report_likeness(log->open->pdata[i], line);
        chosen = likeness >= best ? i : chosen;
        best = MAX(best, likeness);
    }
    return chosen;
}

static void take_text(struct log *log, const char *line)
{
    struct sighting repeat;
    unsigned number;
    struct text_report *report = text_report_start(log->places, line);
    if (report) {
        if (log->open->len == MOST_OPEN_REPORTS)
            close_report(log, 0);
        g_ptr_array_add(log->open, report);
        if (report->sighting.is_brief)
            close_report(log, log->open->len - 1);
    } else if (text_repeat_parse(line, &repeat, &number)) {
        add_repeat(log, &repeat, number);
    } else if (strstr(line, "==libmcheck: ")) {
        note_unreported(log, line);
    } else if (log->open->len > 0) {
        unsigned index = choose_report(log, line);
        if (!text_report_add(log->open->pdata[index], log->places, line))
            close_report(log, index);
    }
}

/* Without colours, NULs or its ending. */
static char *plain_line(const char *bytes, size_t size)
{
    GString *line = g_string_sized_new(size);
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\033' && i + 1 < size && bytes[i + 1] == '[')
            for (i += 2; i < size && !g_ascii_isalpha(bytes[i]);)
                i++;
        else if (bytes[i] != '\0')
            g_string_append_c(line, bytes[i]);
    }
    if (g_str_has_suffix(line->str, SYSLOG_NEWLINE))
        g_string_truncate(line, line->len - strlen(SYSLOG_NEWLINE));
    return g_strchomp(g_string_free(line, FALSE));
}

static void take_output(struct log *log, const char *bytes, size_t size)
{
    const char *start = log_find_record(bytes, size);
    if (!start) {
        g_autofree char *line = size <= LOG_LINE_MAX ? plain_line(bytes, size) : NULL;
        if (line)
            take_text(log, line);
        return;
    }
    g_autoptr(json_t) record = log_parse_object(start, size - (size_t)(start - bytes), &(size_t){0});
    if (record)
        take_record(log, record);
    else
        input_note_gap(log->reading->input, "One of its records is cut short or damaged.");
}

/* A line that is all JSON may wrap the program's output, as Docker's, journalctl's and go test's do. */
static bool take_wrapped(struct log *log, const GString *line)
{
    static const char *const keys[] = {"log", "MESSAGE", "Output"};
    g_autoptr(json_t) object =
        log_find_record(line->str, line->len) ? NULL : log_parse_object(line->str, line->len, &(size_t){0});
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *output = json_string_value(json_object_get(object, keys[i]));
        g_auto(GStrv) lines = output ? g_strsplit(output, "\n", -1) : NULL;
        for (size_t j = 0; lines && lines[j]; j++)
            take_output(log, lines[j], strlen(lines[j]));
        if (output)
            return true;
    }
    return add_report(log->reading, object);
}

static bool take_line(void *context, const GString *line)
{
    struct log *log = context;
    log->has_nul |= strlen(line->str) < line->len;
    if (!take_wrapped(log, line))
        take_output(log, line->str, line->len);
    return true;
}

bool read_log(const struct reading *reading, FILE *file, GError **error)
{
    g_autoptr(LogReader) places = log_reader_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GHashTable) reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_reported);
    struct log log = {reading, places, open, reported, false};
    bool was_read = log_each_line(file, take_line, &log, error);
    if (open->len > 0)
        input_note_gap(reading->input, "One of its reports is cut short.");
    while (open->len > 0)
        close_report(&log, 0);
    /* A log that was truncated under its writer has NULs too. */
    if (was_read && log.has_nul && g_hash_table_size(reported) == 0)
        return fail(error, "this is not a core, a log or a JSON report");
    return was_read;
}
