#include "cli/triage/text_report.h"

#include "cli/base/units.h"

#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"
#define ADDRESS "0x[0-9a-f]{1,16}"
#define NUMBER "\\d{1,20}"

enum pattern { HEADLINE, REPEAT, EVENT, BLOCK, ORIGIN, NAMED_FRAME, STAMP, PATTERNS };

/* What releases have written.  A change to describe.c or report_text.c must leave the old wording readable.
 */
static const char *const pattern_texts[PATTERNS] = {
    [HEADLINE] = "==(?<pid>\\d{1,10})==ERROR: (?:libmcheck|AddressSanitizer|LeakSanitizer): (?<kind>[a-z-]+) "
                 "on address (?<address>" ADDRESS ")(?<place> \\(.*)?$",
    [REPEAT] =
        "==(?<pid>\\d{1,10})==libmcheck: the (?<kind>[a-z-]+) on address (?<address>" ADDRESS ") was seen "
        "(?<count>" NUMBER ") times (?:in all|by (?<time>\\S+) \\(report (?<report>\\d{1,9})\\))",
    [EVENT] =
        "^\\s*(?<event>(?:(?<access>READ|WRITE)(?: of (?<length>" NUMBER "))?"
        "|(?:At least )?(?<damaged>" NUMBER ") bytes? w"
        "|(?:Direct|(?<indirect>Indirect)) leak of (?<bytes>" NUMBER ") bytes? in (?<blocks>" NUMBER "))?"
        ".*?)(?:, by thread (?<thread>\\d{1,10}):|, allocated here:)?$",
    [BLOCK] = " the (?<freed>freed )?(?<size>" NUMBER ")-byte block \\[(?<address>" ADDRESS "),"
              "[^)]*\\)(?: of context \"(?<context>.*)\")?",
    [ORIGIN] = "Report (?<report>\\d{1,9}) at (?<time>\\S+) on host \"(?<host>.*?)\", from (?<program>.*?)"
               "(?: \\(BuildId: [0-9a-f]+\\))?$",
    /* As `heapward symbolize` leaves a frame, or one in no module. */
    [NAMED_FRAME] = "#\\d{1,6} (?<address>" ADDRESS ") (?:in (?<function>.+) "
                    "(?:\\((?<module>/.*)\\+(?<offset>" ADDRESS ")\\)|(?<file>\\S+):(?<line>\\d{1,9}))$|.*)",
    [STAMP] = "(?<time>\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(?:\\.\\d+)?(?:Z|[+-]\\d\\d:?\\d\\d))",
};

/* NULL if the line does not match. */
static GMatchInfo *search(enum pattern pattern, const char *line)
{
    static GRegex *compiled[PATTERNS];
    if (g_once_init_enter(&compiled[pattern]))
        g_once_init_leave(&compiled[pattern], g_regex_new(pattern_texts[pattern], G_REGEX_RAW, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(compiled[pattern], line, 0, &match) ? g_steal_pointer(&match) : NULL;
}

/* For g_free.  NULL if the group matched nothing. */
static char *fetch(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static bool has(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = fetch(match, group);
    return text != NULL;
}

static uint64_t fetch_number(const GMatchInfo *match, const char *group)
{
    g_autofree char *digits = fetch(match, group);
    return digits ? g_ascii_strtoull(digits, NULL, g_str_has_prefix(digits, "0x") ? HEXADECIMAL : DECIMAL)
                  : 0;
}

static const char *fetch_name(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = fetch(match, group);
    return log_unescape(text);
}

static gint64 fetch_time(const GMatchInfo *match)
{
    g_autofree char *text = match ? fetch(match, "time") : NULL;
    return parse_time(text);
}

/* The time is the prefix's, if it has one: a report of the first release has none of its own. */
static bool start_sighting(struct sighting *sighting, const GMatchInfo *match, const char *prefix,
                           enum source source)
{
    g_autofree char *kind = fetch(match, "kind");
    if (!sighting_start(sighting, kind, source))
        return false;
    g_autoptr(GMatchInfo) stamp = search(STAMP, prefix);
    sighting->time = fetch_time(stamp);
    sighting->finding->process = (uint32_t)fetch_number(match, "pid");
    sighting->finding->facts.address = fetch_number(match, "address");
    return true;
}

static char *prefix_of(const GMatchInfo *match)
{
    int start;
    g_match_info_fetch_pos(match, 0, &start, NULL);
    return g_strndup(g_match_info_get_string(match), (size_t)start);
}

bool text_repeat_parse(const char *line, struct sighting *repeat, unsigned *number)
{
    g_autoptr(GMatchInfo) match = strstr(line, "==libmcheck: ") ? search(REPEAT, line) : NULL;
    g_autofree char *prefix = match ? prefix_of(match) : NULL;
    if (!match || !start_sighting(repeat, match, prefix, SOURCE_REPEAT))
        return false;
    repeat->finding->facts.count = MAX(fetch_number(match, "count"), 1);
    repeat->time = has(match, "time") ? fetch_time(match) : repeat->time;
    *number = (unsigned)fetch_number(match, "report");
    return true;
}

struct text_report *text_report_start(struct log_reader *places, const char *line)
{
    g_autoptr(GMatchInfo) match = strstr(line, "==ERROR: ") ? search(HEADLINE, line) : NULL;
    g_autofree char *prefix = match ? prefix_of(match) : NULL;
    struct text_report report = {0};
    if (!match || !start_sighting(&report.sighting, match, prefix, SOURCE_LOG))
        return NULL;
    struct log_place place;
    report.sighting.is_brief = has(match, "place");
    if (report.sighting.is_brief && log_find_place(places, line, strlen(line), &place))
        call_stack_append(&report.sighting.finding->stack, &place.frame);
    report.prefix = g_steal_pointer(&prefix);
    return g_memdup2(&report, sizeof report);
}

void text_report_free(struct text_report *report)
{
    g_free(report->prefix);
    g_free(report);
}

/* 0 unless the line's first `*length` bytes are `prefix`, but for the values of numbers and the widths of
 * gaps. Each number that is the same adds to the result.  The later ones add more, since time stamps come
 * before the names and IDs of processes. */
static uint64_t match_prefix(const char *prefix, const char *line, size_t *length)
{
    uint64_t likeness = 1;
    *length = 0;
    for (uint64_t weight = 1; *prefix;) {
        const char *set = g_ascii_isdigit(*prefix) ? DIGITS : strchr(BLANKS, *prefix) ? BLANKS : NULL;
        const char *rest = line + *length;
        size_t wanted = set ? strspn(prefix, set) : 1, found = set ? strspn(rest, set) : *rest == *prefix;
        if (found == 0)
            return 0;
        if (g_ascii_isdigit(*prefix)) {
            likeness += found == wanted && memcmp(prefix, rest, wanted) == 0 ? weight : 0;
            weight = MIN(2 * weight, UINT32_MAX);
        }
        prefix += wanted;
        *length += found;
    }
    return likeness;
}

uint64_t text_report_likeness(const struct text_report *report, const char *line)
{
    return match_prefix(report->prefix, line, &(size_t){0});
}

static bool is_event(const char *line)
{
    return strstr(line, ", found later") || strstr(line, ", found at the ") ||
           strstr(line, " was given to ") || strstr(line, "irect leak of ") || strstr(line, ", by thread ");
}

static void take_event(struct text_report *report, const char *line)
{
    g_autoptr(GMatchInfo) match = search(EVENT, line);
    if (!match)
        return;
    struct resolved_finding *finding = report->sighting.finding;
    struct finding *facts = &finding->facts;
    report->sighting.event = fetch(match, "event");
    if (facts->kind == FINDING_LEAK) {
        facts->leaked_bytes = fetch_number(match, "bytes");
        uint64_t blocks = fetch_number(match, "blocks");
        facts->leaked_blocks = blocks ? blocks : 1;
        facts->flags |= has(match, "indirect") ? FINDING_INDIRECT : 0;
        finding->block.address = facts->address;
        finding->block.size = blocks ? facts->leaked_bytes / blocks : 0; /* the mean is all that it tells */
        finding->block.state = BLOCK_LIVE;
        report->stack = &finding->block.allocated_at;
        return;
    }
    g_autofree char *access = fetch(match, "access");
    if (access)
        facts->access = g_str_equal(access, "READ") ? ACCESS_READ : ACCESS_WRITE;
    else if (has(match, "damaged"))
        facts->access = ACCESS_WRITE;
    facts->length = fetch_number(match, access ? "length" : "damaged");
    facts->thread = (uint32_t)fetch_number(match, "thread");
    facts->flags |= strstr(line, ", found later") ? 0 : FINDING_AT_ACCESS;
    report->stack = &finding->stack;
}

static bool take_frame(struct text_report *report, struct log_reader *places, const char *line)
{
    struct log_place place;
    if (log_find_place(places, line, strlen(line), &place) && place.is_numbered) {
        call_stack_append(report->stack, &place.frame);
        return true;
    }
    g_autoptr(GMatchInfo) match = search(NAMED_FRAME, line);
    if (!match)
        return false;
    struct frame frame = {
        .address = fetch_number(match, "address"),
        .module = fetch_name(match, "module"),
        .offset = fetch_number(match, "offset"),
        .function = fetch_name(match, "function"),
        .file = fetch_name(match, "file"),
        .line = (unsigned)fetch_number(match, "line"),
    };
    struct frame *inner = report->stack->count ? &report->stack->frames[report->stack->count - 1] : NULL;
    if (inner)
        inner->inlined = inner->address == frame.address && inner->function != frame.function;
    call_stack_append(report->stack, &frame);
    return true;
}

static void take_block(struct text_report *report, const char *line)
{
    g_autoptr(GMatchInfo) match = search(BLOCK, line);
    if (!match)
        return;
    struct resolved_finding *finding = report->sighting.finding;
    report->is_at_neighbour = strstr(line, "The damage ") != NULL;
    struct resolved_block *block = report->is_at_neighbour ? &finding->neighbour : &finding->block;
    block->address = fetch_number(match, "address");
    block->size = fetch_number(match, "size");
    block->state = has(match, "freed") ? BLOCK_FREE : BLOCK_LIVE;
    *(report->is_at_neighbour ? &finding->facts.neighbour : &finding->facts.block) =
        (struct block_record){.address = block->address, .size = block->size, .state = (uint8_t)block->state};
    if (has(match, "context"))
        g_strlcpy(finding->facts.context, fetch_name(match, "context"), sizeof finding->facts.context);
    report->stack = NULL;
}

static void take_origin(struct text_report *report, const char *line)
{
    g_autoptr(GMatchInfo) match = search(ORIGIN, line);
    if (!match)
        return;
    report->number = (unsigned)fetch_number(match, "report");
    report->sighting.time = fetch_time(match);
    report->sighting.host = fetch_name(match, "host");
    report->sighting.program = fetch_name(match, "program");
}

bool text_report_add(struct text_report *report, struct log_reader *places, const char *line)
{
    size_t prefix_length;
    if (match_prefix(report->prefix, line, &prefix_length) > 0)
        line += prefix_length;
    struct resolved_finding *finding = report->sighting.finding;
    struct resolved_block *block = report->is_at_neighbour ? &finding->neighbour : &finding->block;
    if (report->stack && strchr(line, '#') && take_frame(report, places, line))
        return true;
    if (strstr(line, " on host \""))
        take_origin(report, line);
    else if (strstr(line, "-byte block ["))
        take_block(report, line);
    else if (!report->sighting.event && is_event(line))
        take_event(report, line);
    else if (g_str_has_suffix(line, "allocated here:"))
        report->stack = &block->allocated_at;
    else if (g_str_has_suffix(line, "freed here:"))
        report->stack = &block->freed_at;
    else
        return !strstr(line, "SUMMARY: ");
    return true;
}
