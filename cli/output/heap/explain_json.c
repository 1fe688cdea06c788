#include "cli/output/heap/explain.h"

#include "cli/base/printable.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/json.h"
#include "cli/target/symbols/symbols.h"

static void set_text(json_t *object, const char *key, char *owned_text)
{
    if (owned_text)
        json_object_set_new(object, key, json_text(owned_text));
    g_free(owned_text);
}

static json_t *json_content(const struct explanation *explanation, const struct content *content)
{
    g_autofree char *hex = printable_hex(content->bytes, content->size);
    json_t *object = json_pack("{so ss?}", "address", json_address(content->address), "hex",
                               content->available ? hex : NULL);
    if (content->pointee.kind != LOCATION_UNMAPPED) {
        json_object_set_new(object, "pointer", json_address(content->pointee.address));
        set_text(object, "points_to", pointee_label(explanation, &content->pointee));
    }
    return object;
}

static void add_block(json_t *document, const struct explanation *explanation)
{
    struct resolved_block block = {.state = BLOCK_NONE};
    if (explanation->location.block != NO_BLOCK)
        block = heap_resolve_block(explanation->heap, explanation->location.block);
    json_object_set_new(document, "block", json_block(&block));
    json_object_set_new(document, "offset", json_integer(explanation->location.offset));
    resolved_block_clear(&block);
    set_text(document, "type", g_strdup(explanation->type));
}

static void add_surroundings(json_t *document, const struct explanation *explanation)
{
    const struct location *location = &explanation->location;
    const struct segment *segment = location->segment;
    const struct global *global = &location->global;
    if (global->name)
        json_object_set_new(document, "symbol",
                            json_pack("{so so so}", "name", json_text(demangle_symbol(global->name)),
                                      "address", json_address(global->address), "size",
                                      json_count(global->size)));
    if (location->module)
        json_object_set_new(document, "module", json_text(location->module->path));
    if (location->thread)
        json_object_set_new(document, "thread", json_integer(location->thread->id));
    size_t frame = location->kind == LOCATION_CODE ? 0 : explanation->frame;
    if (frame < explanation->stack.count)
        json_object_set_new(document, "frame", json_frame(&explanation->stack.frames[frame]));
    if (segment)
        json_object_set_new(document, "mapping",
                            json_pack("{so so ss so}", "start", json_address(segment->start), "end",
                                      json_address(segment->end), "permissions",
                                      permissions_text(segment->permissions), "file",
                                      json_text(segment->file)));
}

void print_explanation_json(FILE *out, const struct explanation *explanation, const char *heap_problem)
{
    json_t *document = explanation->heap ? heap_json_document(explanation->heap) : json_document(false);
    if (!explanation->heap) {
        g_autoptr(GPtrArray) caveats = caveats_without_heap(explanation->target, heap_problem);
        json_object_set_new(document, "warnings", json_texts(caveats));
    }
    json_object_set_new(document, "address", json_address(explanation->location.address));
    json_object_set_new(document, "where", json_string(location_kind_name(explanation->location.kind)));
    set_text(document, "description", location_sentence(explanation));
    add_block(document, explanation);
    add_surroundings(document, explanation);

    json_t *contents = json_array();
    for (size_t i = 0; i < explanation->contents->len; i++)
        json_array_append_new(
            contents, json_content(explanation, &g_array_index(explanation->contents, struct content, i)));
    json_object_set_new(document, "contents", contents);
    g_autoptr(GPtrArray) findings = explanation_findings(explanation);
    json_object_set_new(document, "findings", json_findings(findings));
    json_print(out, document);
}
