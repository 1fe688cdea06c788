#include "cli/run/suppressions.h"

#include "cli/base/encoding.h"
#include "cli/run/run.h"

#include <stdio.h>
#include <string.h>

struct parsing {
    GArray *list;
    const char *file;
};

GArray *suppressions_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct suppression));
}

static void add_rule(const struct suppression_rule *rule, void *context)
{
    const struct parsing *parsing = context;
    struct suppression entry = {parsing->file,
                                .rule = {rule->line, rule->kind, g_intern_string(rule->pattern)}};
    if (g_str_has_prefix(rule->pattern, FINGERPRINT_PREFIX))
        entry.fingerprint = g_intern_string(rule->pattern + strlen(FINGERPRINT_PREFIX));
    g_array_append_val(parsing->list, entry);
}

bool suppressions_parse(GArray *list, const char *name, const char *bytes, size_t size, GError **error)
{
    if (size > SUPPRESSIONS_MAX_SIZE)
        return fail(error, "%s: too large for a list of suppressions", name);
    g_autofree char *text = encoding_decode(bytes, size, error);
    if (!text) {
        g_prefix_error(error, "%s: ", name);
        return false;
    }
    char buffer[512];
    struct text problem = TEXT_IN(buffer);
    return suppression_parse(text, strlen(text), add_rule, &(struct parsing){list, g_intern_string(name)},
                             &problem) ||
           fail(error, "%s:%s", name, text_string(&problem));
}

bool suppressions_load(GArray *list, const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(error, "cannot read suppressions from %s", path);
    g_autofree char *bytes = g_malloc(SUPPRESSIONS_MAX_SIZE + 1);
    size_t size = fread(bytes, 1, SUPPRESSIONS_MAX_SIZE + 1, file);
    bool loaded = ferror(file) ? fail_errno(error, "cannot read suppressions from %s", path)
                               : suppressions_parse(list, path, bytes, size, error);
    fclose(file);
    return loaded;
}

char *suppressions_from_environment(void)
{
    const char *options = g_getenv(OPTIONS_VARIABLE);
    g_autoptr(GRegex) last = g_regex_new("^(?:.*[:,\\s])?suppressions=(?|\"([^\"]*)\"|'([^']*)'|([^:,\\s]*))",
                                         G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *path =
        options && g_regex_match(last, options, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return path && *path ? g_steal_pointer(&path) : NULL;
}

static bool matches_stack(const char *pattern, const struct call_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if ((frame->function && suppression_matches(pattern, frame->function)) ||
            (frame->file && suppression_matches_path(pattern, frame->file)) ||
            (frame->module && suppression_matches_path(pattern, frame->module)))
            return true;
    }
    return false;
}

static bool matches_finding(const struct suppression *entry, const struct resolved_finding *finding)
{
    const char *pattern = entry->rule.pattern;
    if (!suppression_has_kind(&entry->rule, resolved_finding_kind(finding)))
        return false;
    if (entry->fingerprint)
        return entry->fingerprint == finding->fingerprint;
    /* Not the neighbour's stacks, nor that of a call which merely came upon the damage. */
    const struct call_stack *found =
        finding->reaction != REACTION_NONE ? &finding->stack : resolved_finding_main_stack(finding);
    /* A pattern that matches the empty name, as "*" does, also covers a finding that has no stacks. */
    return suppression_matches(pattern, "") || matches_stack(pattern, found) ||
           matches_stack(pattern, &finding->block.allocated_at) ||
           matches_stack(pattern, &finding->block.freed_at) || matches_stack(pattern, &finding->failed_at);
}

bool suppressions_cover(GArray *list, const struct resolved_finding *finding)
{
    bool covered = false;
    for (unsigned i = 0; i < list->len; i++) {
        struct suppression *entry = &g_array_index(list, struct suppression, i);
        if ((!covered || !entry->used) && matches_finding(entry, finding))
            covered = entry->used = true;
    }
    return covered;
}
