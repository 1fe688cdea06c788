#include "cli/output/heap/dump.h"

#include "cli/output/heap/crash_report.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/heap/mappings_report.h"
#include "cli/output/json.h"
#include "cli/target/symbols/frames.h"

static json_t *with_accounts(json_t *object, const struct heap_accounts *accounts)
{
    json_object_set_new(object, "live", json_totals(accounts->live_blocks, accounts->live));
    json_object_set_new(object, "cached", json_totals(accounts->cached_blocks, accounts->cached));
    json_object_set_new(object, "overhead_bytes", json_count(accounts->overhead));
    json_object_set_new(object, "free_bytes", json_count(accounts->free));
    json_object_set_new(object, "released_bytes", json_count(accounts->released));
    json_object_set_new(object, "unknown_bytes", json_count(accounts->unknown));
    return object;
}

static json_t *json_arena_id(uint32_t id)
{
    return id == NO_ARENA ? json_null() : json_count(id);
}

static json_t *json_arena(const void *element)
{
    const struct heap_arena *arena = element;
    return with_accounts(json_pack("{so sb so so}", "id", json_count(arena->id), "corrupt", arena->corrupt,
                                   "address", arena->address ? json_address(arena->address) : json_null(),
                                   "threads", json_count(arena->threads)),
                         &arena->accounts);
}

static json_t *json_region(const struct heap_region *region)
{
    return with_accounts(json_pack("{so so so}", "start", json_address(region->start), "end",
                                   json_address(region->end), "arena", json_arena_id(region->arena)),
                         &region->accounts);
}

static json_t *json_class(const void *element)
{
    const struct heap_class *class = element;
    return with_accounts(json_pack("{so}", "size", json_count(class->size)), &class->accounts);
}

static json_t *json_thread(const void *element)
{
    const struct heap_thread *thread = element;
    return json_pack("{so so so}", "id", thread->id ? json_count(thread->id) : json_null(), "arena",
                     json_arena_id(thread->arena), "cached",
                     thread->knows_cache ? json_totals(thread->cached_blocks, thread->cached) : json_null());
}

static json_t *json_context(const void *element)
{
    const struct heap_context *context = element;
    return json_pack("{so sb so so so}", "number", json_count(context->number), "deleted", context->deleted,
                     "parent", context->parent ? json_count(context->parent) : json_null(), "name",
                     json_text(context->name), "live",
                     json_totals(context->accounts.live_blocks, context->accounts.live));
}

static json_t *json_list(GArray *elements, json_t *(*convert)(const void *element))
{
    json_t *list = json_array();
    for (size_t i = 0; i < elements->len; i++)
        json_array_append_new(list, convert(elements->data + i * g_array_get_element_size(elements)));
    return list;
}

static json_t *json_heaps(const struct heap_model *heap)
{
    json_t *list = json_array();
    for (guint i = 0; i < heap->regions->len; i++) {
        const struct heap_region *region = &g_array_index(heap->regions, struct heap_region, i);
        if (region->kind == REGION_HEAP)
            json_array_append_new(list, json_region(region));
    }
    return list;
}

static json_t *json_process(const struct heap_model *heap)
{
    const struct target *target = heap->target;
    AUTO_CALL_STACK stack = {0};
    if (target->signal.number != 0 && target->thread_count > 0)
        target_resolve_thread(target, &target->threads[0], &stack);
    return json_pack("{so so ss so so so so}", "pid", target->pid ? json_integer(target->pid) : json_null(),
                     "command", json_text(target->command), "machine", machine_name(target->machine),
                     "signal", target->signal.number ? json_integer(target->signal.number) : json_null(),
                     "fault_address",
                     target->signal.has_address ? json_address(target->signal.address) : json_null(),
                     "abort_message", json_text(heap->abort_message), "stack", json_stack(&stack));
}

void print_dump_json(FILE *out, const struct heap_model *heap)
{
    g_autoptr(GPtrArray) findings = heap_resolve_findings(heap);
    g_autofree char *waste = heap_waste_sentence(heap);
    g_autoptr(Mappings) mappings = mappings_find(heap, true);
    g_autoptr(GHashTable) users = area_users_find(heap, mappings);
    struct heap_residency resident;
    bool knows_residency = heap_residency(heap, &resident);

    json_t *document = heap_json_document(heap);
    json_object_set_new(document, "layout", json_text(heap->layout));
    json_object_set_new(document, "process", json_process(heap));
    json_object_set_new(document, "crash", json_heap_crash(heap));
    with_accounts(document, &heap->accounts);
    json_object_set_new(document, "resident_bytes",
                        knows_residency ? json_count(resident.heap) : json_null());
    json_object_set_new(document, "other_resident_bytes",
                        knows_residency ? json_count(resident.other) : json_null());
    json_object_set_new(document, "missing_bytes", json_count(heap->target->missing_bytes));
    json_object_set_new(document, "summary", json_text(waste));
    json_object_set_new(document, "mappings", json_mappings(mappings, users));
    json_object_set_new(document, "arenas", json_list(heap->arenas, json_arena));
    json_object_set_new(document, "pool_arena", json_arena_id(heap->pool_arena));
    json_object_set_new(document, "mapped", with_accounts(json_object(), &heap->mapped));
    json_object_set_new(document, "heaps", json_heaps(heap));
    json_object_set_new(document, "classes", json_list(heap->classes, json_class));
    json_object_set_new(document, "threads", json_list(heap->threads, json_thread));
    json_object_set_new(document, "contexts", json_list(heap->contexts, json_context));
    json_object_set_new(document, "findings", json_findings(findings));
    json_object_set_new(document, "findings_omitted", json_count(heap->findings_omitted));
    json_print(out, document);
}
