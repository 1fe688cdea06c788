/* A baseline: the file that it replaces, with its fingerprints brought up to date; the rules of other files
 * that were used; and a line for each finding besides.  What a person wrote is never changed, even if they
 * wrote it during the run. */
#include "cli/base/encoding.h"
#include "cli/base/printable.h"
#include "cli/output/finding_text.h"
#include "cli/output/run/formats.h"
#include "cli/run/rules/match.h"
#include "cli/run/suppressions.h"

#include <string.h>

#define SPACES " \t\r"
/* A name that has spaces, as opposed to a name with a person's remark after it. */
#define CXX_FUNCTION "(?!.*\\) (?!const$))(\\(anonymous namespace\\)::)?[^(<]*[^ (<][(<].*[)>]( const)?"

struct baseline {
    const struct suppressions *suppressions;
    GString *text;
    GHashTable *titles; /* from each fingerprint's line that is still to be written, to its finding's title */
    GHashTable
        *renewals; /* from the index of a rule to the lines of the findings that it covers, a GPtrArray */
    GHashTable *uncaught; /* the lines of damage whose write this run did not catch */
    GHashTable *written;  /* the other rules that are in `text` */
    GHashTable *
        started_with; /* from each fingerprint in the rewritten file at the start, to 1 more than its index */
    bool has_passed;  /* so that a fingerprint is worth no more than the findings that it covered */
    bool saw_everything; /* so that one which covered nothing is of a bug that is gone */
    bool keeps_unseen_writes;
    bool has_first_heading; /* as the file that was copied whole had */
};

static void add_identity(GString *line, const char *prefix, struct identity identity)
{
    g_string_append_printf(line, "%s%s", prefix, identity.fingerprint);
    if (identity.statement)
        g_string_append_printf(line, STATEMENT_SEPARATOR "%s", identity.statement);
}

static char *line_for(const struct resolved_finding *finding)
{
    GString *line = g_string_new(resolved_finding_kind(finding));
    struct identity own = resolved_finding_identity(finding), damage = identity_of_damage(finding);
    add_identity(line, ":" FINGERPRINT_PREFIX, own);
    /* A write that --hunt caught already has its damage's identity. */
    if (damage.fingerprint && damage.fingerprint != own.fingerprint)
        add_identity(line, DAMAGE_SEPARATOR, damage);
    return g_string_free(line, FALSE);
}

/* From the line of a caught write, the line that its damage would have if found later.  Else NULL. */
static char *line_of_damage(const char *line)
{
    const char *separator = strstr(line, DAMAGE_SEPARATOR);
    return separator ? g_strdup_printf("%.*s:" FINGERPRINT_PREFIX "%s", (int)strcspn(line, ":"), line,
                                       separator + 1)
                     : NULL;
}

static void add_finding(struct baseline *baseline, const struct resolved_finding *finding)
{
    g_hash_table_insert(baseline->titles, line_for(finding), finding_title(finding));
    if (!(finding->facts.flags & FINDING_AT_ACCESS))
        g_hash_table_add(baseline->uncaught, line_for(finding));
    if (finding->baseline_line == 0)
        return;
    void *rule = GUINT_TO_POINTER(finding->baseline_line - 1);
    if (!g_hash_table_contains(baseline->renewals, rule))
        g_hash_table_insert(baseline->renewals, rule, g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(g_hash_table_lookup(baseline->renewals, rule), line_for(finding));
}

/* A line for the damage alone would hide every other bad write to the same blocks. */
static void drop_caught_damage(struct baseline *baseline)
{
    g_autoptr(GPtrArray) caught = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, baseline->titles);
    for (void *line; g_hash_table_iter_next(&each, &line, NULL);)
        if (strstr(line, DAMAGE_SEPARATOR))
            g_ptr_array_add(caught, line_of_damage(line));
    for (unsigned i = 0; i < caught->len; i++) {
        g_hash_table_remove(baseline->titles, caught->pdata[i]);
        g_hash_table_remove(baseline->uncaught, caught->pdata[i]);
    }
}

static void write_finding(struct baseline *baseline, const char *line)
{
    const char *title = g_hash_table_lookup(baseline->titles, line);
    if (!title)
        return;
    g_string_append_printf(baseline->text, "# %s\n%s\n", title, line);
    g_hash_table_remove(baseline->titles, line);
}

/* Takes back the last line if it is the title that we wrote above a fingerprint. */
static void drop_title(GString *text, const struct rule *rule)
{
    static GRegex *title;
    if (!title)
        title = g_regex_new("^# ([a-z-]+)( \\S*(:[0-9]+|0x[0-9a-f]+)\\)?( in (\\S+|" CXX_FUNCTION "))?)?$",
                            G_REGEX_RAW, 0, NULL);
    const char *newline = memrchr(text->str, '\n', text->len - 1);
    g_autoptr(GMatchInfo) match = NULL;
    if (!newline || !g_regex_match(title, newline + 1, 0, &match))
        return;
    g_autofree char *kind = g_match_info_fetch(match, 1);
    if (strcmp(kind, suppression_kind_name(rule->kind)) == 0)
        g_string_truncate(text, (size_t)(newline + 1 - text->str));
}

/* The line of a caught write stays for as long as its damage is found, and then the damage needs no other. */
static bool stands_for_uncaught_write(struct baseline *baseline, const char *line)
{
    g_autofree char *damage = line_of_damage(line);
    if (!damage || !g_hash_table_contains(baseline->uncaught, damage))
        return false;
    g_hash_table_remove(baseline->titles, damage);
    return true;
}

static char *plain_line(const struct rule *rule)
{
    return g_strconcat(suppression_kind_name(rule->kind), ":", rule->pattern, NULL);
}

/* Returns false if the line is to stay as it is. */
static bool renew_fingerprint(struct baseline *baseline, const struct rule *rule, const char *line)
{
    g_autofree char *plain = plain_line(rule);
    /* A line that was added during the run was not tried, so nothing is known against it. */
    unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(baseline->started_with, plain));
    const GPtrArray *renewals =
        position ? g_hash_table_lookup(baseline->renewals, GUINT_TO_POINTER(position - 1)) : NULL;
    uint32_t kinds = rule->kind == SUPPRESS_ANY ? UINT32_MAX : 1u << rule->kind;
    if (g_hash_table_remove(baseline->titles, plain) || stands_for_uncaught_write(baseline, plain))
        return false;
    bool was_sought = position != 0 && !(kinds & baseline->suppressions->kinds_not_sought);
    if (renewals ? !baseline->has_passed : !baseline->saw_everything || !was_sought) {
        baseline->keeps_unseen_writes |= kind_leaves_damage(rule->kind);
        return false;
    }
    drop_title(baseline->text, rule);
    const char *comment = strchr(line, '#');
    if (comment)
        g_string_append_printf(baseline->text, "%s\n", comment);
    for (unsigned i = 0; renewals && i < renewals->len; i++)
        write_finding(baseline, renewals->pdata[i]);
    if (g_str_has_suffix(baseline->text->str, "\n\n"))
        g_string_truncate(baseline->text, baseline->text->len - 1);
    return true;
}

/* Goes through a file's lines, numbered as the parser numbers them. */
struct reader {
    const char *rest;
    char line_break;
    unsigned number; /* of the line that was read last */
};

static struct reader reader_of(const struct rule_file *file)
{
    return (struct reader){file->text, strchr(file->text, '\n') ? '\n' : '\r', 0};
}

/* For g_free; NULL at the end. */
static char *read_line(struct reader *reader)
{
    if (!*reader->rest)
        return NULL;
    const char *line = reader->rest, *end = strchrnul(line, reader->line_break);
    reader->rest = end + (*end != '\0');
    reader->number++;
    return g_strndup(line, (size_t)(end - line) - (end > line && end[-1] == '\r'));
}

/* The text of a rule, from `line` on.  One of Valgrind's goes on to its closing brace. */
static char *read_rule(struct reader *reader, const struct rule *rule, const char *line)
{
    GString *text = g_string_new(line);
    for (bool is_open = rule->form == RULE_VALGRIND; is_open && *reader->rest;) {
        g_autofree char *next = read_line(reader);
        g_string_append_printf(text, "\n%s", next);
        is_open = strcmp(g_strstrip(next), "}") != 0;
    }
    return g_string_free(text, FALSE);
}

static bool is_heading(const char *line)
{
    if (!g_str_has_prefix(line, SUPPRESSIONS_HEADING))
        return false;
    const char *version = line + strlen(SUPPRESSIONS_HEADING);
    return version[strspn(version, "0123456789" SPACES)] == '\0';
}

/* Copies all of the file that is rewritten, and of any other the patterns that were used. */
static void copy_rules(struct baseline *baseline, const struct suppressions *suppressions,
                       const struct rule_file *file, bool is_rewritten)
{
    struct reader reader = reader_of(file);
    for (unsigned index = file->first_rule; *reader.rest;) {
        g_autofree char *line = read_line(&reader);
        if (index == file->end_rule || rule_at(suppressions, index)->line != reader.number) {
            if (is_rewritten && !is_heading(line))
                g_string_append_printf(baseline->text, "%s\n", line);
            continue;
        }
        const struct rule *rule = rule_at(suppressions, index++);
        g_autofree char *text = read_rule(&reader, rule, line);
        bool is_copied = is_rewritten;
        if (rule->form == RULE_FINGERPRINT)
            is_copied = is_rewritten && !renew_fingerprint(baseline, rule, line);
        else if (is_rewritten || rule_is_used(suppressions, rule))
            is_copied |= g_hash_table_add(baseline->written, g_strdup(text));
        if (is_copied)
            g_string_append_printf(baseline->text, "%s\n", text);
    }
}

/* A new table, from each fingerprint's line in a file, if any, to 1 more than the index of its first rule. */
static GHashTable *list_fingerprints(const struct suppressions *suppressions, const struct rule_file *file)
{
    GHashTable *lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = file ? file->end_rule : 0; file && i > file->first_rule; i--)
        if (rule_at(suppressions, i - 1)->form == RULE_FINGERPRINT)
            g_hash_table_insert(lines, plain_line(rule_at(suppressions, i - 1)), GUINT_TO_POINTER(i));
    return lines;
}

/* A fingerprint that was deleted during the run does not come back, in either its old form or a new one. */
static void honour_deletions(struct baseline *baseline, const struct suppressions *now)
{
    g_autoptr(GHashTable) remaining = list_fingerprints(now, now->files->pdata[0]);
    GHashTableIter each;
    g_hash_table_iter_init(&each, baseline->started_with);
    for (void *line, *position; g_hash_table_iter_next(&each, &line, &position);) {
        if (g_hash_table_contains(remaining, line))
            continue;
        g_hash_table_remove(baseline->titles, line);
        const GPtrArray *renewals =
            g_hash_table_lookup(baseline->renewals, GUINT_TO_POINTER(GPOINTER_TO_UINT(position) - 1));
        for (unsigned i = 0; renewals && i < renewals->len; i++)
            g_hash_table_remove(baseline->titles, renewals->pdata[i]);
    }
}

/* An edit has left a mistake in the file.  All of it is kept, for the person to put right. */
static void copy_unparsed(struct baseline *baseline, const char *bytes, size_t size)
{
    g_autofree char *decoded = size <= SUPPRESSIONS_MAX_SIZE ? encoding_decode(bytes, size, NULL) : NULL;
    g_string_truncate(baseline->text, 0);
    g_string_append_len(baseline->text, decoded ?: bytes, decoded ? -1 : (gssize)size);
    if (!g_str_has_suffix(baseline->text->str, "\n"))
        g_string_append_c(baseline->text, '\n');
    g_auto(GStrv) lines = g_strsplit(baseline->text->str, "\n", 0);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        g_hash_table_remove(baseline->titles, g_strstrip(*line));
    }
}

/* Copies the file as it is now, which need not be as the run found it.  Returns false if there is none. */
static bool copy_replaced_file(struct baseline *baseline)
{
    const struct suppressions *suppressions = baseline->suppressions;
    const char *path = suppressions->baseline_path;
    g_autofree char *bytes = NULL;
    size_t size;
    if (!path || !g_file_get_contents(path, &bytes, &size, NULL) ||
        (size == 0 && !suppressions->rewrites_in_place))
        return false;
    if (!suppressions->rewrites_in_place)
        g_hash_table_remove_all(baseline->started_with);
    g_autoptr(Suppressions) now = suppressions_new();
    g_autoptr(GError) error = NULL;
    if (!suppressions_parse(now, path, bytes, size, &error)) {
        g_autofree char *problem = printable(error->message);
        fprintf(stderr, "heapward: %s; that was written during the run, so the baseline was only added to\n",
                problem);
        copy_unparsed(baseline, bytes, size);
        return true;
    }
    const struct rule_file *file = now->files->pdata[0];
    copy_rules(baseline, now, file, true);
    honour_deletions(baseline, now);
    baseline->has_first_heading = file->has_first_heading;
    return true;
}

static void copy_files(struct baseline *baseline)
{
    const struct suppressions *suppressions = baseline->suppressions;
    const struct rule_file *copied = suppressions->rewritten;
    if (copy_replaced_file(baseline)) {
        copied = suppressions->rewrites_in_place ? copied : NULL;
    } else if (copied) {
        copy_rules(baseline, suppressions, copied, true);
        baseline->has_first_heading = copied->has_first_heading;
    }
    for (unsigned i = 0; i < suppressions->files->len; i++)
        if (suppressions->files->pdata[i] != copied)
            copy_rules(baseline, suppressions, suppressions->files->pdata[i], false);
}

void print_run_suppressions(FILE *out, const struct run_result *result)
{
    const struct suppressions *suppressions = result->suppressions;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) titles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) renewals =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) uncaught = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) started_with = list_fingerprints(suppressions, suppressions->rewritten);
    /* A harness that finds no tests to run also succeeds.  So does an interpreter, but its tests show by
     * their findings. */
    bool ran_tests = result->processes > 0 && (!result->checked_only_system_tools ||
                                               result->suppressed->len + result->findings->len > 0);
    bool has_passed = result->exit_status == 0 && ran_tests;
    struct baseline baseline = {suppressions,
                                text,
                                titles,
                                renewals,
                                uncaught,
                                written,
                                started_with,
                                .has_passed = has_passed,
                                .saw_everything =
                                    has_passed && result->complete && crashes_to_list(result) == 0};
    for (unsigned i = 0; i < result->findings->len; i++)
        add_finding(&baseline, result->findings->pdata[i]);
    for (unsigned i = 0; i < result->suppressed->len; i++)
        if (((const struct resolved_finding *)result->suppressed->pdata[i])->baseline_line != 0)
            add_finding(&baseline, result->suppressed->pdata[i]);
    drop_caught_damage(&baseline);

    g_string_printf(text, SUPPRESSIONS_HEADING "%d\n", SUPPRESSIONS_VERSION);
    size_t heading_end = text->len;
    copy_files(&baseline);

    /* Sorted, so that the file does not depend on the order in which the tests ran. */
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(titles), (GCompareFunc)strcmp);
    for (const GList *line = lines; line; line = line->next) {
        g_string_append_c(text, '\n');
        write_finding(&baseline, line->data);
    }
    /* See suppressions_forbid_guards. */
    if (baseline.keeps_unseen_writes && baseline.has_first_heading)
        g_string_insert(text, (gssize)heading_end, FIRST_HEADING "\n");
    fwrite(text->str, 1, text->len, out);
}
