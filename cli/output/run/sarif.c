/* SARIF 2.1.0, for code scanning services and editors. */
#include "config.h"

#include "cli/base/repository.h"
#include "cli/output/finding_text.h"
#include "cli/output/json.h"
#include "cli/output/run/formats.h"
#include "libmcheck/format/suppression.h"

#include <string.h>

#define SCHEMA_URI \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

static const struct rule {
    const char *kind, *description;
} rules[] = {
    {"double-free", "A block was freed twice."},
    {"bad-free", "An address that is not the start of a block was freed."},
    {"heap-buffer-overflow", "Memory after the end of a block was accessed."},
    {"heap-buffer-underflow", "Memory before the start of a block was accessed."},
    {"heap-use-after-free", "A block was accessed after it was freed."},
    {"alloc-dealloc-mismatch",
     "A block was released by a function of another family than the one that made it."},
    {"free-size-mismatch", "A block was released with the wrong size."},
    {"memory-leak", "Nothing pointed to a block at exit."},
    {"corrupt-metadata", "The allocator's own records were overwritten."},
    {CRASH_KIND, "The program crashes when this allocation fails."},
    {HANG_KIND, "The program hangs when this allocation fails."},
};

/* Braces would be taken for placeholders, and square brackets for links. */
static json_t *sarif_message(const char *text)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    for (; *text; text++) {
        if (strchr("{}[]", *text))
            g_string_append_c(literal, strchr("{}", *text) ? *text : '\\');
        g_string_append_c(literal, *text);
    }
    return json_pack("{so}", "text", json_text(literal->str));
}

static json_t *sarif_artifact(const struct frame *frame)
{
    const char *relative = frame->file && !frame_is_system(frame) ? repository_path(frame->file) : NULL;
    const char *path = relative                                         ? relative
                       : frame->file && g_path_is_absolute(frame->file) ? frame->file
                                                                        : frame->module;
    if (!path)
        return NULL;
    g_autofree char *uri = g_uri_escape_string(path, "/", FALSE);
    if (relative)
        return json_pack("{ss ss}", "uri", uri, "uriBaseId", "%SRCROOT%");
    return json_pack("{ss+}", "uri", g_path_is_absolute(path) ? "file://" : "", uri);
}

static json_t *sarif_location(const struct frame *frame)
{
    json_t *location = json_pack("{s[{so ss}]}", "logicalLocations", "fullyQualifiedName",
                                 json_text(frame_name(frame)), "kind", "function");
    json_t *artifact = sarif_artifact(frame);
    if (artifact) {
        bool in_source =
            frame->line && (g_path_is_absolute(frame->file) || json_object_get(artifact, "uriBaseId"));
        json_t *region = in_source ? json_pack("{so}", "startLine", json_count(frame->line)) : NULL;
        json_object_set_new(location, "physicalLocation",
                            json_pack("{so so*}", "artifactLocation", artifact, "region", region));
    }
    return location;
}

/* Adds the stack to `stacks`, and its place to `related`, where services that ignore stacks show it. */
static void add_stack(json_t *stacks, json_t *related, const char *label, const struct call_stack *stack)
{
    if (stack->count == 0)
        return;
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        json_array_append_new(frames, json_pack("{so so*}", "location", sarif_location(frame), "module",
                                                frame->module ? json_text(frame->module) : NULL));
    }
    json_array_append_new(stacks, json_pack("{so so}", "message", sarif_message(label), "frames", frames));

    const char *path;
    json_t *location = sarif_location(annotated_frame_in(stack, &path));
    json_object_set_new(location, "id", json_count(json_array_size(related) + 1));
    json_object_set_new(location, "message", sarif_message(label));
    json_array_append_new(related, location);
}

static json_t *sarif_result(const struct resolved_finding *finding)
{
    json_t *stacks = json_array(), *related = json_array(), *locations = json_array();
    add_stack(stacks, related, finding->reaction == REACTION_CRASH ? "crashed here" : "found here",
              &finding->stack);
    add_stack(stacks, related, "freed here", &finding->block.freed_at);
    add_stack(stacks, related, "allocated here", &finding->block.allocated_at);
    add_stack(stacks, related, "the neighbour was allocated here", &finding->neighbour.allocated_at);
    add_stack(stacks, related, "this allocation was made to fail", &finding->failed_at);
    const char *path;
    const struct frame *frame = annotated_frame(finding, &path);
    if (frame)
        json_array_append_new(locations, sarif_location(frame));

    g_autofree char *sentence = finding_sentence(finding);
    g_autofree char *message = g_strdup_printf("%s: %s.", resolved_finding_kind(finding), sentence);
    return json_pack("{ss ss so so so so so s{ss} s{so so}}", "ruleId", resolved_finding_kind(finding),
                     "level", "error", "message", sarif_message(message), "locations", locations,
                     "relatedLocations", related, "stacks", stacks, "occurrenceCount",
                     json_count(finding->facts.count), "partialFingerprints", "heapward/v1",
                     resolved_finding_fingerprint(finding), "properties", "commands",
                     json_texts(finding->commands), "notes", json_texts(finding->notes));
}

static json_t *sarif_tool(void)
{
    json_t *list = json_array();
    for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
        json_array_append_new(list, json_pack("{ss so}", "id", rule->kind, "shortDescription",
                                              sarif_message(rule->description)));
    return json_pack("{s{ss ss so}}", "driver", "name", PACKAGE_NAME, "version", PACKAGE_VERSION, "rules",
                     list);
}

static json_t *sarif_invocation(const struct run_result *result)
{
    g_autoptr(GPtrArray) warnings = run_warnings(result);
    json_t *notifications = json_array();
    for (unsigned i = 0; i < warnings->len; i++)
        json_array_append_new(notifications, json_pack("{ss so}", "level", "warning", "message",
                                                       sarif_message(warnings->pdata[i])));
    return json_pack("{sb so so* so}", "executionSuccessful", result->processes > 0, "commandLine",
                     json_text(result->command), "exitCode",
                     result->exit_status < 0 ? NULL : json_integer(result->exit_status),
                     "toolExecutionNotifications", notifications);
}

/* Suppressed findings are left out, since not every service honours the mark for them. */
void print_run_sarif(FILE *out, const struct run_result *result)
{
    json_t *results = json_array();
    for (unsigned i = 0; i < result->findings->len; i++)
        json_array_append_new(results, sarif_result(result->findings->pdata[i]));
    json_print(out,
               json_pack("{ss ss s[{so s[o] so}]}", "$schema", SCHEMA_URI, "version", "2.1.0", "runs", "tool",
                         sarif_tool(), "invocations", sarif_invocation(result), "results", results));
}
