#include "libmcheck/report/report_text.h"

#include "libmcheck/options/options.h"
#include "libmcheck/report/log.h"
#include "libmcheck/report/report_json.h"
#include "libmcheck/rt/os/host.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

/* Static, because the thread's stack may be tiny. */
static struct stack_frame frames[STACK_MAX_DEPTH];

static unsigned reports_written;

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
    if (module && module->build_id_length > 0)
        log_write_build_id(text, " (BuildId: ", module, ")");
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

static void write_remarks(void *subject, struct text *text)
{
    (void)subject;
    const struct loaded_module *program = log_program();
    text_format(text, "Report %u at ", reports_written);
    os_write_time(text);
    text_add(text, " on host \"");
    text_escaped(text, log_host(), SIZE_MAX);
    text_add(text, "\", from ");
    text_escaped(text, program ? module_path(program) : "an unknown program", SIZE_MAX);
    write_build_id(program, text);
    text_add(text, "\n");
}

static unsigned lend_frames(const void *subject, enum stack_role role, const struct stack_frame **loaded)
{
    *loaded = frames;
    return load_frames(subject, role);
}

static bool writes_json(void)
{
    return options->log_format != 0;
}

unsigned write_report(const struct finding *finding, const struct witness *witness, bool briefly)
{
    struct text text = log_open();
    struct subject subject = {finding, witness};
    struct describer describer = {
        .text = &text,
        .context = &subject,
        .frames = write_frames,
        .site = write_site,
        .place = write_first_place,
        .remarks = write_remarks,
        .process = os_process_id(),
        .asan_compat = options->asan_compat,
    };
    struct finding shown = *finding;
    shown.flags |= log_may_hold_heap_bytes() ? 0 : FINDING_BYTES_WITHHELD;
    reports_written++;
    if (writes_json())
        json_write_finding(&text, &shown, reports_written, lend_frames, &subject);
    else
        (briefly ? describe_briefly : describe_finding)(&shown, &describer);
    log_close(&text);
    return reports_written;
}

void write_repeat(const struct finding *finding, unsigned number, bool is_final)
{
    struct text text = log_open();
    if (writes_json()) {
        json_write_repeat(&text, finding, number);
    } else {
        text_format(&text, "==%u==libmcheck: the %s on address 0x%lx was seen %lu times ", os_process_id(),
                    finding_kind_name(finding->kind), finding->address, finding->count);
        if (is_final) {
            text_add(&text, "in all\n");
        } else {
            text_add(&text, "by ");
            os_write_time(&text);
            text_format(&text, " (report %u)\n", number);
        }
    }
    log_close(&text);
}

void write_notice(const char *line)
{
    struct text text = log_open();
    if (writes_json())
        json_write_notice(&text, line);
    else
        text_format(&text, "==%u==libmcheck: %s\n", os_process_id(), line);
    log_close(&text);
}
