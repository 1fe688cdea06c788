#include "libmcheck/process/report_text.h"

#include "libmcheck/process/options.h"
#include "libmcheck/rt/os.h"
#include "libmcheck/rt/stack.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Static, because the thread's stack may be tiny; large, so that a report is one write and another
 * process's lines do not fall inside it. */
static char output[16 << 10];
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
    unsigned depth = (unsigned)max_size(settings.stack_depth, REPORT_FRAMES);
    return witness->signal ? stack_collect_signal(witness->signal, frames, depth)
                           : stack_collect(witness->caller, frames, depth);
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

static bool log_path_is(const char *name)
{
    return memcmp(options->log_path, name, strlen(name) + 1) == 0;
}

/* Returns a descriptor that is to be closed, or a negative number. */
static int open_log(void)
{
    if (!options->log_path[0] || log_path_is("stderr") || log_path_is("stdout"))
        return -1;
    struct text path = TEXT_IN(output);
    text_format(&path, "%s.%u", options->log_path, os_process_id());
    int log = os_open(text_string(&path), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (log < 0)
        text_to_stderr("==%u==libmcheck: cannot write to the log_path (errno %d), so here is the report\n",
                       os_process_id(), -log);
    return log;
}

static struct text open_output(int *log)
{
    *log = open_log();
    return TEXT_TO_DESCRIPTOR(output, *log >= 0               ? *log
                                      : log_path_is("stdout") ? STDOUT_FILENO
                                                              : STDERR_FILENO);
}

static void close_output(struct text *text, int log)
{
    text_flush(text);
    if (log >= 0)
        os_close(log);
}

void write_report(const struct finding *finding, const struct witness *witness, bool briefly)
{
    int log;
    struct text text = open_output(&log);
    struct describer describer = {
        .text = &text,
        .context = &(struct subject){finding, witness},
        .frames = write_frames,
        .site = write_site,
        .place = write_first_place,
        .process = os_process_id(),
        .asan_compat = options->asan_compat,
    };
    (briefly ? describe_briefly : describe_finding)(finding, &describer);
    close_output(&text, log);
}

void write_notice(const char *line)
{
    int log;
    struct text text = open_output(&log);
    text_format(&text, "==%u==libmcheck: %s\n", os_process_id(), line);
    close_output(&text, log);
}
