#include "cli/triage/from_json.h"

#include "cli/base/child.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_REPORT_MIB = 256 };

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void read_block(const json_t *object, struct block_record *record, struct resolved_block *block)
{
    if (!json_is_object(object))
        return;
    *block = (struct resolved_block){
        .address = log_json_number(object, "address"),
        .size = log_json_number(object, "size"),
        .state = g_strcmp0(text_of(object, "state"), "free") == 0 ? BLOCK_FREE : BLOCK_LIVE,
        .allocated_at = log_stack_from_json(json_object_get(object, "allocated_at")),
        .freed_at = log_stack_from_json(json_object_get(object, "freed_at")),
    };
    *record =
        (struct block_record){.address = block->address, .size = block->size, .state = (uint8_t)block->state};
}

static void read_facts(const json_t *object, struct finding *facts)
{
    const char *access = text_of(object, "access"), *context = text_of(object, "context");
    facts->address = log_json_number(object, "address");
    facts->count = MAX(log_json_number(object, "count"), 1);
    facts->length = log_json_number(object, facts->kind == FINDING_LEAK ? "bytes" : "length");
    facts->thread = (uint32_t)log_json_number(object, "thread");
    facts->flags |= json_is_true(json_object_get(object, "at_access")) ? FINDING_AT_ACCESS : 0;
    facts->flags |= json_is_true(json_object_get(object, "indirect")) ? FINDING_INDIRECT : 0;
    if (access)
        facts->access = g_str_equal(access, "read") ? ACCESS_READ : ACCESS_WRITE;
    g_strlcpy(facts->context, context ? context : "", sizeof facts->context);
}

static void read_texts(const json_t *list, GPtrArray *texts)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            g_ptr_array_add(texts, g_strdup(json_string_value(json_array_get(list, i))));
}

/* The first word of the first command. */
static const char *program_in_commands(const GPtrArray *commands)
{
    g_auto(GStrv) words = NULL;
    return commands->len && g_shell_parse_argv(commands->pdata[0], NULL, &words, NULL)
               ? g_intern_string(words[0])
               : NULL;
}

static void read_finding(const json_t *object, struct sighting *sighting)
{
    struct resolved_finding *finding = sighting->finding;
    read_facts(object, &finding->facts);
    read_block(json_object_get(object, "block"), &finding->facts.block, &finding->block);
    read_block(json_object_get(object, "neighbour"), &finding->facts.neighbour, &finding->neighbour);
    finding->stack = log_stack_from_json(json_object_get(object, "stack"));
    finding->failed_at = log_stack_from_json(json_object_get(object, "failed_at"));
    finding->process = (uint32_t)log_json_number(object, "pid");
    finding->identity.fingerprint = log_json_text(object, "fingerprint");
    read_texts(json_object_get(object, "notes"), finding->notes);
    read_texts(json_object_get(object, "commands"), finding->commands);
    if (text_of(object, "command"))
        g_ptr_array_add(finding->commands, g_strdup(text_of(object, "command")));
    sighting->event = g_strdup(text_of(object, "message"));
    sighting->host = log_unescape(text_of(object, "host"));
    sighting->program = text_of(object, "program") ? log_unescape(text_of(object, "program"))
                                                   : program_in_commands(finding->commands);
    sighting->time = parse_time(text_of(object, "time"));
}

bool sighting_from_json(struct sighting *sighting, const json_t *object, enum source source)
{
    if (!sighting_start(sighting, text_of(object, "kind"), source))
        return false;
    read_finding(object, sighting);
    return true;
}

static void add_crash(const struct reading *reading, const json_t *crash)
{
    struct sighting sighting;
    if (!json_is_object(crash) ||
        !sighting_start(&sighting, finding_kind_name(FINDING_CRASH), SOURCE_SUMMARY))
        return;
    read_finding(crash, &sighting);
    for (int signal = 1; signal < NSIG; signal++)
        if (signal_name(signal) == log_json_text(crash, "signal"))
            sighting.finding->signal = signal;
    tally_add(reading, &sighting);
}

bool add_report(const struct reading *reading, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings"),
                 *crashes = json_object_get(report, "crashes");
    if (!json_is_array(findings) || !json_object_get(report, "schema"))
        return false;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *object = json_array_get(findings, i);
        struct sighting sighting;
        /* Under --crashes a crash is in both lists, and only the other has its signal. */
        if (g_strcmp0(text_of(object, "kind"), finding_kind_name(FINDING_CRASH)) == 0)
            continue;
        if (sighting_from_json(&sighting, object, SOURCE_SUMMARY))
            tally_add(reading, &sighting);
        else
            input_note_gap(reading->input, "It has a kind of finding that this version does not know.");
    }
    for (size_t i = 0; i < json_array_size(crashes); i++)
        add_crash(reading, json_array_get(crashes, i));
    if (json_array_size(findings) == 0)
        add_crash(reading, json_object_get(report, "crash"));
    if (json_is_false(json_object_get(report, "complete")))
        input_note_gap(reading->input, "It says that not everything was checked.");
    return true;
}

bool starts_like_report(const char *start, size_t size)
{
    static const char opening[] = "{\"schema\":";
    size_t matched = 0;
    for (size_t i = 0; i < MIN(size, REPORT_START_SIZE) && opening[matched]; i++)
        if (!g_ascii_isspace(start[i]) && start[i] != opening[matched++])
            return false;
    return !opening[matched];
}

static bool is_at_end(FILE *file)
{
    int byte;
    while ((byte = getc(file)) != EOF && g_ascii_isspace(byte))
        continue;
    return ungetc(byte, file) == EOF;
}

bool read_report(const struct reading *reading, FILE *file, GError **error)
{
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > (off_t)LARGEST_REPORT_MIB << 20)
        return fail(error, "a JSON report may have at most %d MiB", LARGEST_REPORT_MIB);
    for (bool is_first = true; !is_at_end(file); is_first = false) {
        json_error_t flaw;
        g_autoptr(json_t) report = json_loadf(file, JSON_DISABLE_EOF_CHECK, &flaw);
        if (report && add_report(reading, report))
            continue;
        if (is_first && report)
            return fail(error, "this JSON is not a report of `heapward run` or `heapward verify`");
        if (is_first)
            return fail(error, "the report is cut short or damaged at line %d: %s", flaw.line, flaw.text);
        input_note_gap(reading->input, "It goes on with something that is not a report.");
        break;
    }
    return true;
}
