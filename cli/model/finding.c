#include "cli/model/finding.h"

#include "cli/base/path.h"

#include <string.h>

enum { FINGERPRINT_FRAMES = 2 };

static struct call_stack resolve_stack(uint32_t number, stack_resolver *resolve, void *context)
{
    struct call_stack stack = {0};
    if (number != 0 && resolve)
        resolve(context, number, &stack);
    return stack;
}

struct resolved_block resolved_block_from(const struct block_record *record, stack_resolver *resolve,
                                          void *context)
{
    if (record->state != BLOCK_LIVE && record->state != BLOCK_FREE)
        return (struct resolved_block){.state = BLOCK_NONE};
    return (struct resolved_block){
        .address = record->address,
        .size = record->size,
        .state = record->state,
        .allocated_at = resolve_stack(record->allocated_at, resolve, context),
        .freed_at = resolve_stack(record->freed_at, resolve, context),
    };
}

void resolved_block_clear(struct resolved_block *block)
{
    call_stack_clear(&block->allocated_at);
    call_stack_clear(&block->freed_at);
}

struct resolved_finding *resolved_finding_new(const struct finding *facts, stack_resolver *resolve,
                                              void *context)
{
    struct resolved_finding *finding = g_new(struct resolved_finding, 1);
    *finding = (struct resolved_finding){
        .facts = *facts,
        .stack = resolve_stack(facts->stack, resolve, context),
        .block = resolved_block_from(&facts->block, resolve, context),
        .neighbour = resolved_block_from(&facts->neighbour, resolve, context),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .commands = g_ptr_array_new_with_free_func(g_free),
    };
    /* The record comes from another process, which may have left any bytes in it. */
    finding->facts.function[FINDING_NAME_SIZE - 1] = '\0';
    finding->facts.context[FINDING_NAME_SIZE - 1] = '\0';
    finding->facts.count = MAX(facts->count, 1);
    return finding;
}

void resolved_finding_free(struct resolved_finding *finding)
{
    if (!finding)
        return;
    call_stack_clear(&finding->stack);
    call_stack_clear(&finding->failed_at);
    resolved_block_clear(&finding->block);
    resolved_block_clear(&finding->neighbour);
    g_ptr_array_unref(finding->notes);
    g_ptr_array_unref(finding->commands);
    g_free(finding);
}

void resolved_finding_note(struct resolved_finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(finding->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

GPtrArray *finding_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)resolved_finding_free);
}

enum finding_kind resolved_finding_kind_number(const struct resolved_finding *finding)
{
    if (finding->reaction != REACTION_NONE)
        return (enum finding_kind)finding->reaction;
    return finding->facts.kind < FINDING_KINDS ? finding->facts.kind : FINDING_NONE;
}

const char *resolved_finding_kind(const struct resolved_finding *finding)
{
    return finding_kind_name(resolved_finding_kind_number(finding));
}

struct call_stack *resolved_finding_stack(const struct resolved_finding *finding, enum stack_role role)
{
    const struct call_stack *const stacks[STACK_ROLES] = {
        [STACK_FOUND] = &finding->stack,
        [STACK_ALLOCATED] = &finding->block.allocated_at,
        [STACK_FREED] = &finding->block.freed_at,
        [STACK_NEIGHBOUR_ALLOCATED] = &finding->neighbour.allocated_at,
        [STACK_NEIGHBOUR_FREED] = &finding->neighbour.freed_at,
    };
    return (struct call_stack *)stacks[role];
}

const struct call_stack *resolved_finding_main_stack(const struct resolved_finding *finding)
{
    if (finding->reaction != REACTION_NONE)
        return finding->reaction == REACTION_SIGNAL ? &finding->stack : &finding->failed_at;
    const struct call_stack *stack = resolved_finding_stack(finding, finding_main_stack(&finding->facts));
    return stack->count ? stack : &finding->block.allocated_at;
}

static void hash_text(GChecksum *hash, const char *text)
{
    g_checksum_update(hash, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void hash_stack(GChecksum *hash, const struct call_stack *stack)
{
    /* The system's frames differ from one machine to the next, so they count only where there are no others.
     */
    const struct frame *first = call_stack_own_frame(stack);
    for (size_t i = 0, taken = 0; i < stack->count && taken < FINGERPRINT_FRAMES; i++) {
        const struct frame *frame = &stack->frames[i];
        if (frame != first && frame_is_system(frame))
            continue;
        hash_text(hash, frame_name(frame));
        hash_text(hash, frame->file ? path_last_part(frame->file) : "");
        taken = g_strcmp0(frame->function, "main") == 0 ? FINGERPRINT_FRAMES : taken + 1;
    }
    hash_text(hash, "");
}

const char *resolved_finding_fingerprint(const struct resolved_finding *finding)
{
    if (finding->fingerprint)
        return finding->fingerprint;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    hash_text(hash, resolved_finding_kind(finding));
    if (finding->signal)
        g_checksum_update(hash, &(guchar){(guchar)finding->signal}, 1);
    hash_stack(hash, resolved_finding_main_stack(finding));
    hash_stack(hash, &finding->block.allocated_at);
    g_autofree char *digits = g_strndup(g_checksum_get_string(hash), FINGERPRINT_DIGITS);
    return g_intern_string(digits);
}
