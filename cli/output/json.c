#include "cli/output/json.h"

#include "cli/model/shown_frames.h"

#include <inttypes.h>

enum { SCHEMA_VERSION = 1 };

json_t *json_document(bool complete)
{
    return json_pack("{si sb}", "schema", SCHEMA_VERSION, "complete", complete);
}

void json_print(FILE *out, json_t *document)
{

    json_dumpf(document, out, JSON_INDENT(2) | JSON_HARMLESS);
    fputc('\n', out);
    json_decref(document);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_texts(const GPtrArray *texts)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < texts->len; i++)
        json_array_append_new(list, json_text(texts->pdata[i]));
    return list;
}

json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_totals(uint64_t blocks, uint64_t bytes)
{
    return json_pack("{so so}", "blocks", json_count(blocks), "bytes", json_count(bytes));
}

json_t *json_frame(const struct frame *frame)
{
    json_t *object = json_pack("{so so so}", "module", json_text(frame->module), "offset",
                               json_address(frame->offset), "build_id", json_text(frame->build_id));
    if (frame->address)
        json_object_set_new(object, "address", json_address(frame->address));
    if (frame->function)
        json_object_set_new(object, "function", json_text(frame->function));
    if (frame->file)
        json_object_set_new(object, "file", json_text(frame->file));
    if (frame->line)
        json_object_set_new(object, "line", json_count(frame->line));
    if (frame->inlined)
        json_object_set_new(object, "inlined", json_true());
    return object;
}

json_t *json_stack(const struct call_stack *stack)
{
    json_t *list = json_array();
    AUTO_CALL_STACK shown = shown_frames_of(stack);
    for (size_t i = 0; i < shown.count; i++)
        json_array_append_new(list, json_frame(&shown.frames[i]));
    return list;
}

json_t *json_block(const struct resolved_block *block)
{
    if (block->state == BLOCK_NONE)
        return json_null();
    json_t *object =
        json_pack("{so so ss}", "address", json_address(block->address), "size", json_count(block->size),
                  "state", block->state == BLOCK_LIVE ? "live" : "free");
    if (block->allocated_at.count)
        json_object_set_new(object, "allocated_at", json_stack(&block->allocated_at));
    if (block->freed_at.count)
        json_object_set_new(object, "freed_at", json_stack(&block->freed_at));
    return object;
}

static void add_known_facts(json_t *object, const struct finding *facts)
{
    if (facts->length)
        json_object_set_new(object, facts->kind == FINDING_LEAK ? "bytes" : "length",
                            json_count(facts->length));
    if (facts->kind == FINDING_LEAK)
        json_object_set_new(object, "indirect", json_boolean(facts->flags & FINDING_INDIRECT));
    if (facts->access == ACCESS_READ || facts->access == ACCESS_WRITE)
        json_object_set_new(object, "access", json_string(facts->access == ACCESS_READ ? "read" : "write"));
    if (facts->thread)
        json_object_set_new(object, "thread", json_count(facts->thread));
    if (*facts->context)
        json_object_set_new(object, "context", json_text(facts->context));
}

json_t *json_finding(const struct resolved_finding *finding)
{
    const struct finding *facts = &finding->facts;
    json_t *object =
        json_pack("{ss so so so sb so ss}", "kind", resolved_finding_kind(finding), "address",
                  json_address(facts->address), "block", json_block(&finding->block), "stack",
                  json_stack(&finding->stack), "at_access", facts->flags & FINDING_AT_ACCESS, "count",
                  json_count(facts->count), "fingerprint", resolved_finding_fingerprint(finding));
    add_known_facts(object, facts);
    if (finding->neighbour.state != BLOCK_NONE)
        json_object_set_new(object, "neighbour", json_block(&finding->neighbour));
    if (finding->failed_at.count)
        json_object_set_new(object, "failed_at", json_stack(&finding->failed_at));
    if (finding->process)
        json_object_set_new(object, "pid", json_count(finding->process));
    if (finding->notes->len)
        json_object_set_new(object, "notes", json_texts(finding->notes));
    if (finding->hunt_command)
        json_object_set_new(object, "hunt_command", json_text(finding->hunt_command));
    if (finding->commands->len)
        json_object_set_new(object, "commands", json_texts(finding->commands));
    return object;
}

json_t *json_findings(const GPtrArray *findings)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < findings->len; i++)
        json_array_append_new(list, json_finding(findings->pdata[i]));
    return list;
}
