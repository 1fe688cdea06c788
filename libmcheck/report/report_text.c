#include "libmcheck/report/report_text.h"

#include "libmcheck/options/options.h"
#include "libmcheck/report/log.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

/* Static, because the thread's stack may be tiny. */
static struct stack_frame frames[STACK_MAX_DEPTH];

struct subject {
    const struct finding *finding;
    const struct witness *witness;
};

/* The witness's own stack is walked again, which needs no room in the depot. */
static unsigned load_frames(const struct subject *subject, enum stack_role role)
{
    const struct witness *witness = subject->witness;
    if (role != STACK_FOUND || !witness)
        return stack_frames(finding_stack(subject->finding, role), frames, STACK_MAX_DEPTH);
    return witness->signal ? stack_collect_signal(witness->signal, frames, report_depth())
                           : stack_collect(witness->caller, frames, report_depth());
}

static void write_place(const struct stack_frame *frame, struct text *text)
{
    if (!frame->module) {
        text_add(text, " (<unknown module>)");
        return;
    }
    text_add(text, " (");
    text_escaped(text, module_path(frame->module), SIZE_MAX);
    text_format(text, "+0x%lx)", frame->address - 1 - frame->module->bias);
}

static void write_build_id(const struct loaded_module *module, struct text *text)
{
    if (!module || module->build_id_length == 0)
        return;
    text_add(text, " (BuildId: ");
    for (unsigned i = 0; i < module->build_id_length; i++)
        text_format(text, "%02x", module->build_id[i]);
    text_add(text, ")");
}

static bool write_frames(void *subject, enum stack_role role, struct text *text)
{
    unsigned count = load_frames(subject, role);
    for (unsigned i = 0; i < count; i++) {
        text_format(text, "    #%u 0x%lx", i, frames[i].address - 1);
        write_place(&frames[i], text);
        write_build_id(frames[i].module, text);
        text_add(text, "\n");
    }
    return count > 0;
}

static bool write_site(void *subject, enum stack_role role, struct text *text)
{
    if (load_frames(subject, role) == 0 || !frames[0].module)
        return false;
    describe_site(module_name(frames[0].module), frames[0].address - 1 - frames[0].module->bias, text);
    return true;
}

static void write_first_place(void *subject, enum stack_role role, struct text *text)
{
    if (load_frames(subject, role) > 0)
        write_place(&frames[0], text);
}

void write_report(const struct finding *finding, const struct witness *witness, bool briefly)
{
    struct text text = log_open();
    struct describer describer = {
        .text = &text,
        .context = &(struct subject){finding, witness},
        .frames = write_frames,
        .site = write_site,
        .place = write_first_place,
        .process = os_process_id(),
        .asan_compat = options->asan_compat,
    };
    struct finding shown = *finding;
    shown.flags |= log_may_hold_heap_bytes() ? 0 : FINDING_BYTES_WITHHELD;
    (briefly ? describe_briefly : describe_finding)(&shown, &describer);
    log_close(&text);
}

void write_notice(const char *line)
{
    struct text text = log_open();
    text_format(&text, "==%u==libmcheck: %s\n", os_process_id(), line);
    log_close(&text);
}
