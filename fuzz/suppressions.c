/* Fuzzes suppression files, and their patterns against a second opinion.  An input is such a file. */
#include "cli/run/suppressions.h"

#include "fuzz/harness.h"
#include "fuzz/require.h"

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) list = suppressions_new();
    g_autoptr(GError) error = NULL;
    bool parsed = suppressions_parse(list, "input", (const char *)data, size, &error);
    REQUIRE(parsed == !error, "an error comes with a message");

    struct resolved_finding finding = {.block.allocated_at = {(struct frame *)frames, G_N_ELEMENTS(frames)}};
    for (finding.facts.kind = FINDING_NONE + 1; finding.facts.kind < FINDING_KINDS; finding.facts.kind++)
        suppressions_cover(list, &finding);
    for (unsigned i = 0; i < list->len; i++)
        for (size_t frame = 0; frame < G_N_ELEMENTS(frames); frame++)
            compare_with_fnmatch(g_array_index(list, struct suppression, i).rule.pattern,
                                 frames[frame].function);
    return 0;
}
