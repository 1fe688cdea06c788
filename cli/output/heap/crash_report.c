#include "cli/output/heap/crash_report.h"

#include "cli/base/child.h"
#include "cli/heaps/resolve.h"
#include "cli/model/shown_frames.h"
#include "cli/model/source.h"
#include "cli/output/json.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum { BRIEF_FRAMES = 6, BRIEF_REGISTERS = 4, SENTENCE_SIZE = 512 };

char *fate_sentence(const struct heap_model *heap)
{
    const struct target *target = heap->target;
    GString *text = g_string_new(target->pid ? NULL : "The process");
    if (target->pid)
        g_string_append_printf(text, "Process %d", target->pid);
    if (target->command[0])
        g_string_append_printf(text, " (%s)", target->command);
    int number = target->signal.number;
    if (number == 0) {
        g_string_append(text, target->thread_count > 0 ? " was running when its memory was copied."
                                                       : " left no record of how it ended.");
        return g_string_free(text, FALSE);
    }
    g_string_append_printf(text, " died of %s", signal_name(number));
    const struct fault *fault = &heap->crash.fault;
    if (fault->first_call > 0)
        g_string_append_printf(text, ", in its handler for a %s", signal_name(fault->signal));
    if (fault->first_call > 0 ? fault->state.has_address : target->signal.has_address)
        g_string_append_printf(text, "%s at address 0x%" PRIx64, fault->first_call > 0 ? "" : ",",
                               fault->first_call > 0 ? fault->state.address : target->signal.address);
    g_string_append_c(text, '.');
    return g_string_free(text, FALSE);
}

char *cause_sentence(const struct heap_model *heap)
{
    char buffer[SENTENCE_SIZE];
    struct text text = TEXT_IN(buffer);
    crash_describe(&heap->crash.explanation, &text);
    return text.length > 0 ? g_strdup(text_string(&text)) : NULL;
}

/* Pointers to live blocks are the usual thing, so the brief form leaves them out. */
static void print_registers(FILE *out, const struct heap_crash *crash, bool everything)
{
    for (size_t i = 0, shown = 0; i < crash->register_count && (everything || shown < BRIEF_REGISTERS); i++) {
        const struct crash_register *known = &crash->registers[i];
        if (known->block.state == BLOCK_LIVE && !everything)
            continue;
        char buffer[SENTENCE_SIZE];
        struct text text = TEXT_IN(buffer);
        if (known->fill)
            text_format(&text, "0x%" PRIx64 " is the allocator's %s", known->value, known->fill);
        else
            describe_position(known->value, &known->block, &text);
        if (shown++ == 0)
            print_line(out, "Registers:");
        print_line(out, "    %-3s %s", known->name, text_string(&text));
    }
}

/* The brief form starts just below the program's own code, past the frames of abort() and the like. */
static void print_last_stack(FILE *out, const struct heap_model *heap, unsigned details)
{
    bool everything = details & FATE_EVERYTHING;
    AUTO_CALL_STACK whole = {0};
    heap_resolve_crash(heap, &whole);
    AUTO_CALL_STACK stack = everything ? call_stack_copy(&whole) : shown_frames_of(&whole);
    if (stack.count == 0)
        return;
    const struct frame *own = call_stack_own_frame(&stack);
    size_t first = 0;
    if (!everything && own && own - stack.frames > BRIEF_FRAMES / 2)
        first = (size_t)(own - stack.frames) - BRIEF_FRAMES / 2;
    print_line(out, "Thread %d was here:", heap->target->threads[0].id);
    for (size_t i = first; i < stack.count && (everything || i < first + BRIEF_FRAMES); i++) {
        fputs("    ", out);
        print_frame(out, i, &stack.frames[i]);
        fputc('\n', out);
        const char *source = &stack.frames[i] == own && details & FATE_SOURCE ? source_line(own) : NULL;
        if (source) {
            print_styled(out, STYLE_DIM, "         %s", source);
            fputc('\n', out);
        }
    }
}

/* When an allocator halts the process, its finding has the stack. */
static bool first_finding_has_stack(const struct heap_model *heap)
{
    if (heap->findings->len == 0)
        return false;
    const struct heap_finding *first = &g_array_index(heap->findings, struct heap_finding, 0);
    return first->at_crash || (first->recorded && heap->findings->len == 1 &&
                               heap->target->signal.number == SIGABRT && !heap->abort_message);
}

void print_fate_details(FILE *out, const struct heap_model *heap, unsigned details)
{
    if (heap->abort_message)
        print_line(out, "glibc said: %s", heap->abort_message);
    if (!(details & FATE_BEFORE_FINDINGS) || !first_finding_has_stack(heap))
        print_last_stack(out, heap, details);
    print_registers(out, &heap->crash, details & FATE_EVERYTHING);
}

static const char *describe_memory(const struct target *target, uint64_t address)
{
    const struct segment *segment = target_segment_at(target, address);
    if (!segment)
        return "is in no mapping";
    if (!segment->permissions)
        return "is in an inaccessible mapping";
    return segment->permissions & PERMIT_WRITE ? "is in a writable mapping" : "is in a read-only mapping";
}

void print_fate(FILE *out, const struct heap_model *heap, unsigned details)
{
    g_autofree char *fate = fate_sentence(heap), *cause = cause_sentence(heap);
    const struct crash_explanation *explanation = &heap->crash.explanation;
    const struct crash_state *state = &heap->crash.fault.state;
    print_styled(out, STYLE_BOLD, "%s", fate);
    fputc('\n', out);
    if (cause) {
        print_styled(out, STYLE_ERROR, "%s", cause);
        fputc('\n', out);
    } else if (state->has_address) {
        print_line(out, "That address %s.", describe_memory(heap->target, state->address));
    } else if (explanation->has_pointer) {
        print_line(out, "It followed the pointer 0x%" PRIx64 ", which %s.", explanation->pointer,
                   describe_memory(heap->target, explanation->pointer));
    }
    print_fate_details(out, heap, details);
}

static json_t *json_block_record(const struct heap_model *heap, const struct block_record *record)
{
    if (record->state == BLOCK_NONE)
        return json_null();
    struct resolved_block block = heap_resolve_block(heap, blocks_find(&heap->blocks, record->address));
    json_t *object = json_block(&block);
    resolved_block_clear(&block);
    return object;
}

json_t *json_heap_crash(const struct heap_model *heap)
{
    static const char *const causes[] = {
        [CRASH_NULL] = "null-pointer",
        [CRASH_STACK_OVERFLOW] = "stack-overflow",
        [CRASH_IN_FREED_BLOCK] = "freed-block",
        [CRASH_OUT_OF_BOUNDS] = "out-of-bounds",
        [CRASH_POINTER_FROM_FREED_BLOCK] = "pointer-from-freed-block",
        [CRASH_POINTER_FROM_OUT_OF_BOUNDS] = "pointer-from-out-of-bounds",
        [CRASH_JUNK] = "junk",
        [CRASH_POISON] = "poison",
    };
    if (heap->target->signal.number == 0)
        return json_null();
    const struct heap_crash *crash = &heap->crash;
    const struct crash_explanation *explanation = &crash->explanation;
    json_t *registers = json_array();
    for (const struct crash_register *known = crash->registers;
         known < crash->registers + crash->register_count; known++)
        json_array_append_new(registers, json_pack("{ss so so so}", "name", known->name, "value",
                                                   json_address(known->value), "fill", json_text(known->fill),
                                                   "block", json_block_record(heap, &known->block)));
    AUTO_CALL_STACK stack = {0};
    heap_resolve_crash(heap, &stack);
    const char *name = signal_name(heap->target->signal.number);
    g_autofree char *sentence = cause_sentence(heap);
    return json_pack("{ss so so so so so so so}", "signal", name, "stack", json_stack(&stack), "address",
                     crash->fault.state.has_address ? json_address(crash->fault.state.address) : json_null(),
                     "pointer", explanation->has_pointer ? json_address(explanation->pointer) : json_null(),
                     "cause", json_text(causes[explanation->cause]), "explanation", json_text(sentence),
                     "block", json_block_record(heap, &explanation->block), "registers", registers);
}
