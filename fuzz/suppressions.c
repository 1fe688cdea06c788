/* Fuzzes suppression files, and their patterns against a second opinion.  An input is such a file. */
#include "cli/run/suppressions.h"

#include "cli/output/run/formats.h"
#include "fuzz/harness.h"
#include "fuzz/require.h"
#include "fuzz/streams.h"

#include <fnmatch.h>
#include <string.h>

static const struct frame frames[] = {
    {.function = "app::User::rename(char const*)", .file = "/src/users.cc", .module = "/usr/bin/app"},
    {.function = "aaaaaaab", .module = "libaaa.so.1"},
};

/* The same pattern as the shell would write it, if it has no other character that is special there. */
static void compare_with_fnmatch(const char *pattern, const char *name)
{
    bool from_start = g_str_has_prefix(pattern, "^"), to_end = g_str_has_suffix(pattern, "$");
    g_autofree char *middle = g_strndup(pattern + from_start, strlen(pattern) - from_start - to_end);
    if (strpbrk(middle, "^$?[\\"))
        return;
    g_autofree char *glob = g_strconcat(from_start ? "" : "*", middle, to_end ? "" : "*", NULL);
    REQUIRE(suppression_matches(pattern, name) == (fnmatch(glob, name, 0) == 0), "'%s' and '%s'", pattern,
            name);
}

/* The index must not keep a pattern from a name that it matches. */
static void compare_with_index(const struct suppressions *list, const struct rule *rule)
{
    bool matches = suppression_matches(rule->pattern, "");
    for (const struct frame *frame = frames; frame < frames + G_N_ELEMENTS(frames); frame++) {
        compare_with_fnmatch(rule->pattern, frame->function);
        matches |= suppression_matches(rule->pattern, frame->function) ||
                   suppression_matches_path(rule->pattern, frame->module) ||
                   (frame->file && suppression_matches_path(rule->pattern, frame->file));
    }
    bool was_sought = rule->kind < FINDING_KINDS || rule->kind == SUPPRESS_ANY;
    REQUIRE(rule_is_used(list, rule) == (matches && was_sought), "'%s'", rule->pattern);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Suppressions) list = suppressions_new();
    g_autoptr(GError) error = NULL;
    bool parsed = suppressions_parse(list, "input", (const char *)data, size, &error);
    REQUIRE(parsed == !error, "an error comes with a message");
    if (!parsed)
        return 0;

    g_autoptr(GPtrArray) findings = finding_list_new();
    for (unsigned kind = FINDING_NONE + 1; kind < FINDING_KINDS; kind++) {
        struct resolved_finding *finding = resolved_finding_new(&(struct finding){.kind = kind}, NULL, NULL);
        finding->block.allocated_at =
            call_stack_copy(&(struct call_stack){(struct frame *)frames, G_N_ELEMENTS(frames)});
        g_ptr_array_add(findings, finding);
    }
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    struct sorted_findings sorted = suppressions_sort_out(list, findings, notices);
    for (unsigned i = 0; i < list->rules->len; i++)
        if (rule_at(list, i)->form == RULE_PATTERN)
            compare_with_index(list, rule_at(list, i));

    suppressions_plan_baseline(list, NULL, NULL);
    g_autoptr(GPtrArray) no_crashes = g_ptr_array_new();
    print_run_suppressions(nowhere(), &(struct run_result){.crashes = no_crashes,
                                                           .findings = sorted.reported,
                                                           .suppressed = sorted.suppressed,
                                                           .suppressions = list,
                                                           .processes = 1,
                                                           .complete = true});
    g_ptr_array_unref(sorted.reported);
    g_ptr_array_unref(sorted.suppressed);
    return 0;
}
