/* SARIF 2.1.0, for code scanning services and editors. */
#include "config.h"

#include "cli/base/child.h"
#include "cli/base/repository.h"
#include "cli/model/shown_frames.h"
#include "cli/output/finding_text.h"
#include "cli/output/json.h"
#include "cli/output/run/formats.h"

#include <string.h>

#define SCHEMA_URI \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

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

static json_t *sarif_file(const char *path, bool in_repository)
{
    g_autofree char *uri = g_uri_escape_string(path, "/", FALSE);
    if (in_repository)
        return json_pack("{ss ss}", "uri", uri, "uriBaseId", "%SRCROOT%");
    return json_pack("{ss+}", "uri", g_path_is_absolute(path) ? "file://" : "", uri);
}

static json_t *sarif_artifact(const struct frame *frame)
{
    const char *relative = frame->file && !frame_is_system(frame) ? repository_path(frame->file) : NULL;
    const char *path = relative                                         ? relative
                       : frame->file && g_path_is_absolute(frame->file) ? frame->file
                                                                        : frame->module;
    return path ? sarif_file(path, relative != NULL) : NULL;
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

/* Code scanning rejects a result that has no file.  Generated code, and a finding with no stack, have none of
 * their own, and are put down to the command's program. */
static json_t *sarif_main_locations(const struct resolved_finding *finding, const char *program)
{
    const char *path;
    const struct frame *frame = annotated_frame(finding, &path);
    json_t *location = frame ? sarif_location(frame) : json_object();
    if (!json_object_get(location, "physicalLocation")) {
        const char *relative = repository_path(program);
        json_object_set_new(location, "physicalLocation",
                            json_pack("{so}", "artifactLocation",
                                      sarif_file(relative ? relative : program, relative != NULL)));
    }
    return json_pack("[o]", location);
}

static json_t *sarif_stack(const char *label, const struct call_stack *stack)
{
    json_t *frames = json_array();
    AUTO_CALL_STACK shown = shown_frames_of(stack);
    for (size_t i = 0; i < shown.count; i++) {
        const struct frame *frame = &shown.frames[i];
        json_array_append_new(frames, json_pack("{so so*}", "location", sarif_location(frame), "module",
                                                frame->module ? json_text(frame->module) : NULL));
    }
    return json_pack("{so so}", "message", sarif_message(label), "frames", frames);
}

/* Adds the stack to `stacks`, and its place to `related`, where services that ignore stacks show it.  They
 * reject a place with no file. */
static void add_stack(json_t *stacks, json_t *related, const char *label, const struct call_stack *stack)
{
    if (stack->count == 0)
        return;
    json_array_append_new(stacks, sarif_stack(label, stack));

    const char *path;
    json_t *location = sarif_location(annotated_frame_in(stack, &path));
    if (!json_object_get(location, "physicalLocation")) {
        json_decref(location);
        return;
    }
    json_object_set_new(location, "id", json_count(json_array_size(related) + 1));
    json_object_set_new(location, "message", sarif_message(label));
    json_array_append_new(related, location);
}

static json_t *sarif_result(const struct resolved_finding *finding, const char *program)
{
    json_t *stacks = json_array(), *related = json_array(),
           *locations = sarif_main_locations(finding, program);
    add_stack(stacks, related, finding->reaction != REACTION_NONE ? "crashed here" : "found here",
              &finding->stack);
    add_stack(stacks, related, "freed here", &finding->block.freed_at);
    add_stack(stacks, related, "allocated here", &finding->block.allocated_at);
    add_stack(stacks, related, "the neighbour was allocated here", &finding->neighbour.allocated_at);
    add_stack(stacks, related, "this allocation was made to fail", &finding->failed_at);

    g_autofree char *sentence = finding_sentence(finding);
    g_autofree char *message = g_strdup_printf("%s: %s.", resolved_finding_kind(finding), sentence);
    return json_pack("{ss ss so so so so so s{ss} s{so so}}", "ruleId", resolved_finding_kind(finding),
                     "level", "error", "message", sarif_message(message), "locations", locations,
                     "relatedLocations", related, "stacks", stacks, "occurrenceCount",
                     json_count(finding->facts.count), "partialFingerprints", "heapward/v2",
                     resolved_finding_fingerprint(finding), "properties", "commands",
                     json_texts(finding->commands), "notes", json_texts(finding->notes));
}

static json_t *sarif_tool(void)
{
    json_t *list = json_array();
    for (unsigned kind = FINDING_NONE + 1; kind < ALL_FINDING_KINDS; kind++)
        json_array_append_new(list, json_pack("{ss so}", "id", finding_kind(kind)->name, "shortDescription",
                                              sarif_message(finding_kind(kind)->summary)));
    return json_pack("{s{ss ss so}}", "driver", "name", PACKAGE_NAME, "version", PACKAGE_VERSION, "rules",
                     list);
}

/* A notification and not a result, which would raise an alert for each crash that a test expects. */
static json_t *sarif_crash(const struct resolved_finding *crash, const char *program)
{
    g_autofree char *sentence = crash_sentence(crash);
    return json_pack("{ss so so s{ss so}}", "level", "warning", "message", sarif_message(sentence),
                     "locations", sarif_main_locations(crash, program), "exception", "kind",
                     signal_name(crash->signal), "stack", sarif_stack("crashed here", &crash->stack));
}

static json_t *sarif_invocation(const struct run_result *result)
{
    g_autoptr(GPtrArray) warnings = run_warnings(result);
    json_t *notifications = json_array();
    for (unsigned i = 0; i < warnings->len; i++)
        json_array_append_new(notifications, json_pack("{ss so}", "level", "warning", "message",
                                                       sarif_message(warnings->pdata[i])));
    for (unsigned i = 0; i < crashes_to_list(result); i++)
        json_array_append_new(notifications, sarif_crash(result->crashes->pdata[i], result->program));
    if (result->failure)
        json_array_append_new(
            notifications, json_pack("{ss so}", "level", "error", "message", sarif_message(result->failure)));
    return json_pack("{sb so so* so}", "executionSuccessful", !result->failure, "commandLine",
                     json_text(result->command), "exitCode",
                     result->exit_status < 0 ? NULL : json_integer(result->exit_status),
                     "toolExecutionNotifications", notifications);
}

/* Suppressed findings are left out, since not every service honours the mark for them. */
void print_run_sarif(FILE *out, const struct run_result *result)
{
    json_t *results = json_array();
    for (unsigned i = 0; i < result->findings->len; i++)
        json_array_append_new(results, sarif_result(result->findings->pdata[i], result->program));
    json_print(out,
               json_pack("{ss ss s[{so s[o] so}]}", "$schema", SCHEMA_URI, "version", "2.1.0", "runs", "tool",
                         sarif_tool(), "invocations", sarif_invocation(result), "results", results));
}
