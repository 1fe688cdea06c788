#include "cli/triage/from_core.h"

#include "cli/base/path.h"
#include "cli/heaps/resolve.h"
#include "cli/target/symbols/frames.h"

#include <inttypes.h>

enum { SENTENCE_SIZE = 512 };

static const char *program_of(const struct target *target)
{
    for (size_t i = 0; i < target->module_count; i++)
        if (target->modules[i].is_executable)
            return g_intern_string(target->modules[i].path);
    return NULL;
}

static void add(const struct reading *reading, const struct target *target, struct resolved_finding *finding,
                const char *event)
{
    if (*target->command)
        g_ptr_array_add(finding->commands, g_strdup(target->command));
    tally_add(reading, &(struct sighting){.finding = finding,
                                          .event = *event ? g_strdup(event) : NULL,
                                          .program = program_of(target),
                                          .source = SOURCE_SUMMARY});
}

static void add_finding(const struct reading *reading, const struct target *target,
                        struct resolved_finding *finding)
{
    char buffer[SENTENCE_SIZE];
    struct text event = TEXT_IN(buffer);
    describe_event(&finding->facts, &event);
    add(reading, target, finding, text_string(&event));
}

/* Whether libmcheck called abort. */
static bool was_halted(const struct target *target)
{
    AUTO_CALL_STACK stack = {0};
    if (target->thread_count > 0)
        target_resolve_thread(target, target->threads, &stack);
    for (size_t i = 0; i < stack.count; i++) {
        const struct frame *frame = &stack.frames[i];
        if (!frame->module || !g_str_has_prefix(path_last_part(frame->module), "libc.so"))
            return frame_is_ours(frame);
    }
    return false;
}

/* A process may go on after a finding, and then crash of something else. */
static bool died_of_a_finding(const struct heap_model *heap)
{
    for (unsigned i = 0; i < heap->findings->len; i++) {
        const struct heap_finding *found = &g_array_index(heap->findings, struct heap_finding, i);
        if (found->at_crash || found->record.flags & FINDING_FATAL ||
            (heap->crash.has_fault && found->record.moment == MOMENT_FAULT &&
             found->record.address == heap->crash.fault.state.address))
            return true;
    }
    return heap->findings->len > 0 && (heap->crash.is_in_allocator || was_halted(heap->target));
}

static void add_crash(const struct reading *reading, const struct heap_model *heap)
{
    struct resolved_finding *crash = resolved_finding_new(&(struct finding){0}, NULL, NULL);
    crash->reaction = REACTION_SIGNAL;
    crash->signal = heap->target->signal.number;
    crash->process = (uint32_t)heap->target->pid;
    heap_resolve_crash(heap, &crash->stack);
    char buffer[SENTENCE_SIZE];
    struct text cause = TEXT_IN(buffer);
    crash_describe(&heap->crash.explanation, &cause);
    if (cause.length > 0)
        resolved_finding_note(crash, "%s", text_string(&cause));
    if (heap->abort_message)
        resolved_finding_note(crash, "glibc said: %s", heap->abort_message);
    add(reading, heap->target, crash, "");
}

bool read_core(const struct reading *reading, const char *executable, const char *sysroot, GError **error)
{
    struct target_source source = {
        .core = reading->input->path, .executable = executable, .sysroot = sysroot, .without_symbols = true};
    g_autoptr(Target) target = target_open(&source, error);
    g_autoptr(Heap) heap = target ? heap_read(target, HEAP_FINDINGS | HEAP_OR_UNKNOWN, error) : NULL;
    if (!heap)
        return false;
    g_autoptr(GPtrArray) findings = heap_resolve_findings(heap);
    for (unsigned i = 0; i < findings->len; i++)
        add_finding(reading, target, g_steal_pointer(&findings->pdata[i]));
    if (target->signal.number != 0 && !died_of_a_finding(heap))
        add_crash(reading, heap);
    if (!heap->complete)
        input_note_gap(reading->input, "%s",
                       heap->gaps->len ? (const char *)heap->gaps->pdata[0] : "Part of its heap is missing.");
    if (heap->findings_omitted > 0)
        input_note_gap(reading->input, "%" PRIu64 " more findings were left out.", heap->findings_omitted);
    return true;
}
