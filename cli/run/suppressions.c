#include "cli/run/suppressions.h"

#include "cli/base/encoding.h"
#include "cli/run/merge.h"
#include "cli/run/rules/match.h"
#include "cli/run/rules/valgrind.h"

#include <stdio.h>
#include <string.h>

static void free_file(void *data)
{
    struct rule_file *file = data;
    g_free(file->name);
    g_free(file->text);
    g_free(file->parsed);
    g_free(file);
}

struct suppressions *suppressions_new(void)
{
    struct suppressions *suppressions = g_new0(struct suppressions, 1);
    suppressions->files = g_ptr_array_new_with_free_func(free_file);
    suppressions->rules = g_array_new(FALSE, FALSE, sizeof(struct rule));
    return suppressions;
}

void suppressions_free(struct suppressions *suppressions)
{
    rule_index_free(suppressions->index);
    g_array_unref(suppressions->rules);
    g_ptr_array_unref(suppressions->files);
    g_free(suppressions->baseline_path);
    g_free(suppressions);
}

struct parsing {
    GArray *rules;
    const char *name;
    bool has_ours, has_valgrinds;
    GError *error; /* in the first bad entry of Valgrind's */
};

static void add_rule(const struct suppression_rule *parsed, void *context)
{
    struct parsing *parsing = context;
    if (parsing->error)
        return;
    unsigned kind = parsed->kind;
    enum rule_form form =
        g_str_has_prefix(parsed->pattern, FINGERPRINT_PREFIX) ? RULE_FINGERPRINT : RULE_PATTERN;
    if (kind == SUPPRESS_VALGRIND) {
        form = RULE_VALGRIND;
        parsing->has_valgrinds = true;
        if (!valgrind_parse(parsed->pattern, &kind, &parsing->error))
            g_prefix_error(&parsing->error, "%s:%u: ", parsing->name, parsed->line);
    }
    parsing->has_ours |= form != RULE_VALGRIND;
    struct rule rule = {parsed->pattern, parsed->line,  parsing->rules->len,
                        (uint8_t)form,   (uint8_t)kind, .used = false};
    if (kind != 0 && !parsing->error)
        g_array_append_val(parsing->rules, rule);
}

bool suppressions_parse(struct suppressions *suppressions, const char *name, const char *bytes, size_t size,
                        GError **error)
{
    if (size > SUPPRESSIONS_MAX_SIZE)
        return fail(error, "%s: too large for a list of suppressions", name);
    char *text = encoding_decode(bytes, size, error);
    if (!text) {
        g_prefix_error(error, "%s: ", name);
        return false;
    }
    struct rule_file *file = g_new(struct rule_file, 1);
    *file = (struct rule_file){g_strdup(name), .text = text, .parsed = g_strdup(text),
                               .first_rule = suppressions->rules->len};
    g_ptr_array_add(suppressions->files, file);

    char buffer[512];
    struct text problem = TEXT_IN(buffer);
    struct parsing parsing = {.rules = suppressions->rules, .name = name};
    bool parsed = suppression_parse(file->parsed, strlen(text), add_rule, &parsing, &problem);
    file->end_rule = suppressions->applied = suppressions->rules->len;
    file->is_valgrinds = parsing.has_valgrinds && !parsing.has_ours && !strstr(text, SUPPRESSIONS_HEADING);
    file->has_first_heading = strstr(text, FIRST_HEADING) != NULL;
    if (parsing.error)
        g_propagate_error(error, parsing.error);
    return !parsing.error && (parsed || fail(error, "%s:%s", name, text_string(&problem)));
}

static struct rule_file *last_file(const struct suppressions *suppressions)
{
    return suppressions->files->pdata[suppressions->files->len - 1];
}

bool suppressions_load(struct suppressions *suppressions, const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(error, "cannot read suppressions from %s", path);
    g_autofree char *bytes = g_malloc(SUPPRESSIONS_MAX_SIZE + 1);
    size_t size = fread(bytes, 1, SUPPRESSIONS_MAX_SIZE + 1, file);
    bool loaded = ferror(file) ? fail_errno(error, "cannot read suppressions from %s", path)
                               : suppressions_parse(suppressions, path, bytes, size, error);
    if (loaded)
        fstat(fileno(file), &last_file(suppressions)->status);
    fclose(file);
    return loaded;
}

char *suppressions_from_environment(void)
{
    const char *options = g_getenv("MCHECK_OPTIONS");
    g_autoptr(GRegex) last = g_regex_new("^(?:.*[:,\\s])?suppressions=(?|\"([^\"]*)\"|'([^']*)'|([^:,\\s]*))",
                                         G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *path =
        options && g_regex_match(last, options, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return path && *path ? g_steal_pointer(&path) : NULL;
}

bool suppressions_plan_baseline(struct suppressions *suppressions, const char *path, GError **error)
{
    struct stat status;
    bool exists = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    suppressions->baseline_path = g_strdup(path);
    suppressions->rewrites_in_place = exists;
    /* A new file starts as a copy of the first that was read. */
    for (unsigned i = 0; i < suppressions->files->len && !suppressions->rewritten; i++) {
        const struct rule_file *file = suppressions->files->pdata[i];
        if (exists ? file->status.st_dev == status.st_dev && file->status.st_ino == status.st_ino
                   : !file->is_valgrinds)
            suppressions->rewritten = file;
    }
    if (exists && !suppressions->rewritten) {
        unsigned applied = suppressions->applied;
        if (!suppressions_load(suppressions, path, error)) {
            g_prefix_error(error, "a baseline may replace only a file of suppressions: ");
            return false;
        }
        suppressions->applied = applied;
        suppressions->rewritten = last_file(suppressions);
    }
    return !exists || !suppressions->rewritten->is_valgrinds ||
           fail(error, "Valgrind could no longer read %s with a baseline in it; name another file", path);
}

/* Leaks of one process, by the stack that allocated them. */
static void *stack_key(const struct resolved_finding *leak, const struct block_record *block)
{
    return GSIZE_TO_POINTER((uint64_t)(leak->process_number ?: leak->process) << 32 | block->allocated_at);
}

/* As under LeakSanitizer, a suppressed leak takes with it whatever only it leads to. */
static void cover_held_leaks(const GPtrArray *findings, bool *covered)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) visible = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned i = 0; i < findings->len; i++) {
        const struct resolved_finding *leak = findings->pdata[i];
        if (leak->facts.kind != FINDING_LEAK)
            continue;
        g_hash_table_add(known, stack_key(leak, &leak->facts.block));
        if (!covered[i] && leak->facts.neighbour.state == BLOCK_NONE) {
            g_hash_table_add(visible, stack_key(leak, &leak->facts.block));
        } else if (!covered[i]) {
            g_array_append_val(held, i);
            covered[i] = true;
        }
    }
    for (unsigned before = UINT_MAX; held->len < before;) {
        before = held->len;
        for (unsigned i = held->len; i-- > 0;) {
            const struct resolved_finding *leak = findings->pdata[g_array_index(held, unsigned, i)];
            void *holder = stack_key(leak, &leak->facts.neighbour);
            if (g_hash_table_contains(visible, holder) || !g_hash_table_contains(known, holder)) {
                g_hash_table_add(visible, stack_key(leak, &leak->facts.block));
                covered[g_array_index(held, unsigned, i)] = false;
                g_array_remove_index_fast(held, i);
            }
        }
    }
}

/* A write that was caught goes on, and so its damage is found as well. */
static void cover_damage_of_writes(const GPtrArray *findings, bool *covered)
{
    g_autoptr(GHashTable) explained = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < findings->len; i++) {
        const char *damage = covered[i] ? identity_of_damage(findings->pdata[i]).fingerprint : NULL;
        if (damage)
            g_hash_table_add(explained, (void *)damage);
    }
    for (unsigned i = 0; i < findings->len && g_hash_table_size(explained) > 0; i++)
        covered[i] |= g_hash_table_contains(explained, resolved_finding_fingerprint(findings->pdata[i]));
}

static const char *file_of(const struct suppressions *suppressions, unsigned rule)
{
    struct rule_file *const *file = (struct rule_file *const *)suppressions->files->pdata;
    while ((*file)->end_rule <= rule)
        file++;
    return (*file)->name;
}

/* The first file that may know a bad write by a fingerprint of version 1, or NULL. */
static const char *file_with_old_writes(const struct suppressions *suppressions)
{
    for (unsigned i = 0; i < suppressions->files->len; i++) {
        const struct rule_file *file = suppressions->files->pdata[i];
        for (unsigned j = file->first_rule;
             file->has_first_heading && j < MIN(file->end_rule, suppressions->applied); j++)
            if (rule_at(suppressions, j)->form == RULE_FINGERPRINT &&
                kind_leaves_damage(rule_at(suppressions, j)->kind))
                return file->name;
    }
    return NULL;
}

bool suppressions_forbid_guards(const struct suppressions *suppressions)
{
    return file_with_old_writes(suppressions) != NULL;
}

static void note_first_version(const struct suppressions *suppressions, const GPtrArray *findings,
                               GPtrArray *notices)
{
    const char *name = file_with_old_writes(suppressions);
    const char *cost = name ? " and keep the level full from using guard pages" : "";
    for (unsigned i = 0; i < findings->len && !name; i++) {
        unsigned line = ((const struct resolved_finding *)findings->pdata[i])->baseline_line;
        name = line != 0 ? file_of(suppressions, line - 1) : NULL;
    }
    if (name)
        g_ptr_array_add(notices,
                        g_strdup_printf("%s has fingerprints of version 1, which can hide new faults%s; "
                                        "write it anew by adding --report suppressions:%s",
                                        name, cost, name));
}

typedef bool finding_test(struct suppressions *suppressions, const struct resolved_finding *finding);

static bool is_in_baseline(struct suppressions *suppressions G_GNUC_UNUSED,
                           const struct resolved_finding *finding)
{
    return finding->baseline_line != 0;
}

static void move_suppressed(struct suppressions *suppressions, struct sorted_findings sorted,
                            finding_test *covers)
{
    size_t count;
    g_autofree void **findings = g_ptr_array_steal(sorted.reported, &count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(covers(suppressions, findings[i]) ? sorted.suppressed : sorted.reported, findings[i]);
}

struct sorted_findings suppressions_sort_out(struct suppressions *suppressions, GPtrArray *findings,
                                             GPtrArray *notices)
{
    /* A run that is told to stop is sorted out twice, and the first time must leave no marks. */
    rule_index_free(suppressions->index);
    suppressions->index = rule_index_new(suppressions);
    for (unsigned i = 0; i < suppressions->rules->len; i++)
        rule_at(suppressions, i)->used = rule_at(suppressions, i)->used_for_damage = false;

    /* Patterns come before merging: of two stacks that merge, a pattern may cover only one. */
    bool *covered = g_new0(bool, findings->len);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (unsigned i = 0; i < findings->len; i++) {
        covered[i] = match_patterns(suppressions, findings->pdata[i]);
        if (!covered[i])
            g_ptr_array_add(others, findings->pdata[i]);
    }
    cover_held_leaks(findings, covered);
    cover_damage_of_writes(findings, covered);
    match_first_fingerprints(suppressions, others);
    note_first_version(suppressions, others, notices);

    g_autoptr(Merger) reported = merger_new();
    g_autoptr(Merger) suppressed = merger_new();
    size_t count;
    g_autofree void **all = g_ptr_array_steal(findings, &count);
    for (size_t i = 0; i < count; i++)
        merger_add(covered[i] || is_in_baseline(suppressions, all[i]) ? suppressed : reported, all[i]);
    g_free(covered);
    struct sorted_findings sorted = {merger_finish(reported), merger_finish(suppressed)};
    match_fingerprints(suppressions, sorted.reported);
    move_suppressed(suppressions, sorted, is_in_baseline);
    return sorted;
}

void suppressions_sort_again(struct suppressions *suppressions, struct sorted_findings sorted)
{
    move_suppressed(suppressions, sorted, match_patterns);
}

GArray *suppressions_unused(const struct suppressions *suppressions, unsigned limit, unsigned *total)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct unused_suppression));
    *total = 0;
    for (unsigned i = 0; i < suppressions->applied; i++) {
        const struct rule *rule = rule_at(suppressions, i);
        if (rule->form == RULE_VALGRIND || rule_is_used(suppressions, rule) || ++*total > limit)
            continue;
        struct unused_suppression unused = {file_of(suppressions, i), suppression_kind_name(rule->kind),
                                            rule->pattern, rule->line};
        g_array_append_val(list, unused);
    }
    return list;
}
