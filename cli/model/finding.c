#include "cli/model/finding.h"

#include "cli/base/path.h"
#include "cli/model/own_frames.h"
#include "cli/model/source.h"

#include <string.h>

/* In this many of a stack's own frames it matters which call is made.  Further out, the function is enough.
 */
enum { FRAMES_WITH_CALLS = 2 };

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

const struct call_stack *resolved_finding_identifying_stack(const struct resolved_finding *finding,
                                                            unsigned index)
{
    if (finding->reaction != REACTION_NONE)
        return index == 0 ? resolved_finding_main_stack(finding) : NULL;
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        if (finding_is_identified_by(&finding->facts, role) && index-- == 0)
            return resolved_finding_stack(finding, role);
    return NULL;
}

/* The texts of which the parts of an identity are digests. */
struct identity_texts {
    GString *functions, *calls, *statements;
    bool has_source;
};

static const char *name_in_identity(const struct frame *frame)
{
    if (frame->function)
        return function_bare_name(frame->function);
    return frame->module ? frame_site(frame) : "generated code";
}

static void add_call(struct identity_texts *texts, const struct frame *frame)
{
    const char *callee = frame->callee ? function_bare_name(frame->callee) : "", *line = source_line(frame);
    g_string_append_printf(texts->calls, "%s %u\n", callee, frame->call_number);
    g_string_append_printf(texts->statements, "%s %s %u\n", callee, line ? line : "",
                           source_line_twins(frame));
    texts->has_source &= line != NULL;
}

/* A true wrapper is called by name, and so shows in its caller's call.  A test case such as test_realloc is
 * called through a pointer, and only its own name tells it from the next. */
static bool is_unnamed_by_caller(const struct frame *frame, const struct frame *caller)
{
    return frame->function && !frame->inlined &&
           (!caller->callee || function_bare_name(caller->callee) != function_bare_name(frame->function));
}

static void add_stack(struct identity_texts *texts, const struct call_stack *stack)
{
    struct own_frames own = own_frames_of(stack);
    /* A function that is only named like a wrapper may have several bugs.  A true one makes a single call,
     * and so leaves no trace here. */
    for (const struct frame *frame = stack->frames; own.count > 0 && frame != own.frames[0]; frame++) {
        if (frame_is_system(frame) || frame_is_cxx_library(frame))
            continue;
        if (frame->call_number > 0)
            add_call(texts, frame);
        if (is_unnamed_by_caller(frame, frame + 1))
            g_string_append_printf(texts->functions, "%s\n", name_in_identity(frame));
    }
    for (size_t i = 0; i < own.count; i++) {
        const struct frame *frame = own.frames[i];
        g_string_append_printf(texts->functions, "%s %s\n", name_in_identity(frame),
                               frame->file ? path_last_part(frame->file) : "");
        if (i < FRAMES_WITH_CALLS)
            add_call(texts, frame);
    }
    g_string_append_c(texts->functions, '\n');
}

/* All that is known of a crash with no stack. */
static void add_program(GString *text, const struct resolved_finding *finding)
{
    const char *command = finding->commands->len ? finding->commands->pdata[0] : "";
    g_autofree char *program = g_strndup(command, strcspn(command, " "));
    g_string_append(text, path_last_part(program));
}

static char *digest(const GString *text, size_t digits)
{
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
    hash[digits] = '\0';
    return hash;
}

struct identity resolved_finding_identity(const struct resolved_finding *finding)
{
    if (finding->identity.fingerprint)
        return finding->identity;
    g_autoptr(GString) functions = g_string_new(NULL);
    g_autoptr(GString) calls = g_string_new(NULL);
    g_autoptr(GString) statements = g_string_new(NULL);
    struct identity_texts texts = {functions, calls, statements, .has_source = true};
    g_string_printf(functions, "%s %d %d\n", resolved_finding_kind(finding),
                    finding->facts.flags & IDENTIFYING_FLAGS, finding->signal);
    const struct call_stack *stack;
    for (unsigned i = 0; (stack = resolved_finding_identifying_stack(finding, i)); i++)
        add_stack(&texts, stack);
    if (finding->reaction == REACTION_SIGNAL && finding->stack.count == 0)
        add_program(functions, finding);

    g_autofree char *first = digest(functions, FINGERPRINT_FUNCTION_DIGITS);
    g_autofree char *rest = digest(calls, FINGERPRINT_DIGITS - FINGERPRINT_FUNCTION_DIGITS);
    g_autofree char *fingerprint = g_strconcat(first, rest, NULL);
    g_autofree char *statement =
        texts.has_source && statements->len ? digest(statements, STATEMENT_DIGITS) : NULL;
    return (struct identity){g_intern_string(fingerprint), g_intern_string(statement)};
}

const char *resolved_finding_fingerprint(const struct resolved_finding *finding)
{
    return resolved_finding_identity(finding).fingerprint;
}
