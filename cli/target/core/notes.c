/* Reads a core's notes: threads and their registers, the signal, the command and the mapped files. */
#include "cli/target/core/core.h"

#include <signal.h>

enum {
    MAX_PAGE_SIZE = 64 << 10,
    /* In NT_X86_XSTATE, the upper halves of AVX registers and the rest of AVX-512's. */
    WIDE_VECTORS_START = 576,
    WIDE_VECTORS_END = 2688,
};

static bool note_copy(const struct note *note, size_t offset, void *buffer, size_t size)
{
    if (offset > note->size || size > note->size - offset)
        return false;
    memcpy(buffer, note->bytes + offset, size);
    return true;
}

/* A thread's other notes follow its NT_PRSTATUS. */
static struct thread *current_thread(struct core *core)
{
    return core->threads->len ? &g_array_index(core->threads, struct thread, core->threads->len - 1) : NULL;
}

static bool add_registers(struct core *core, const struct note *note, size_t offset, size_t size)
{
    struct thread *thread = current_thread(core);
    if (!thread || offset > note->size)
        return false;
    size_t count = MIN(size, note->size - offset) / sizeof(uint64_t);
    g_array_append_vals(core->registers, note->bytes + offset, (unsigned)count);
    thread->register_count += count;
    return true;
}

/* A debugger's core names the signal that it stopped the process with. */
static bool is_fatal(int number)
{
    return number > 0 && number < NSIG && number != SIGSTOP;
}

static bool read_thread(struct core *core, const struct note *note)
{
    const struct architecture *architecture = core->architecture;
    struct status_note status;
    size_t size = architecture->register_count * sizeof(uint64_t);
    if (!note_copy(note, 0, &status, sizeof status) || note->size - sizeof status < size)
        return false;
    if (core->threads->len == 0 && is_fatal(status.current_signal))
        core->target.signal.number = status.current_signal;

    size_t first = core->registers->len;
    g_array_set_size(core->threads, core->threads->len + 1);
    add_registers(core, note, sizeof status, size);
    const uint64_t *registers = &g_array_index(core->registers, uint64_t, first);
    struct thread *thread = current_thread(core);
    thread->id = status.thread;
    thread->general_count = architecture->register_count;
    thread->pc = registers[architecture->pc];
    thread->stack_pointer = registers[architecture->stack_pointer];
    if (architecture->thread_pointer != NO_REGISTER)
        thread->thread_pointer = registers[architecture->thread_pointer];
    return true;
}

static bool read_signal(struct core *core, const struct note *note)
{
    struct signal_note details;
    struct fatal_signal *signal = &core->target.signal;
    if (!note_copy(note, 0, &details, sizeof details))
        return false;
    if (core->threads->len > 1 || !signal->number || details.number != signal->number)
        return true;
    bool is_fault = details.number == SIGSEGV || details.number == SIGBUS || details.number == SIGILL ||
                    details.number == SIGFPE;
    signal->has_details = true;
    signal->code = details.code;
    signal->sender = details.code == SI_USER ? details.sender : 0;
    signal->has_address = is_fault && details.code > 0 && details.code != SI_KERNEL;
    signal->address = signal->has_address ? details.address : 0;
    return true;
}

static bool read_process(struct core *core, const struct note *note)
{
    struct process_note process;
    if (!note_copy(note, 0, &process, sizeof process))
        return false;
    g_autofree char *command = g_strndup(process.command, sizeof process.command);
    core->target.command = core_keep(core, g_strchomp(command));
    core->target.pid = MAX(process.pid, 0);
    return true;
}

static bool read_startup(struct core *core, const struct note *note)
{
    Elf64_auxv_t entry;
    for (size_t at = 0; note_copy(note, at, &entry, sizeof entry); at += sizeof entry) {
        uint64_t value = entry.a_un.a_val;
        if (entry.a_type == AT_ENTRY)
            core->startup.entry = value;
        else if (entry.a_type == AT_EXECFN)
            core->startup.executable_name = value;
        else if (entry.a_type == AT_SYSINFO_EHDR)
            core->startup.vdso = value;
        else if (entry.a_type == AT_PAGESZ && value >= SMALLEST_PAGE && value <= MAX_PAGE_SIZE &&
                 (value & (value - 1)) == 0)
            core->target.page_size = value;
    }
    return true;
}

static bool read_files(struct core *core, const struct note *note)
{
    struct files_note files;
    if (!note_copy(note, 0, &files, sizeof files) ||
        files.count > (note->size - sizeof files) / sizeof(struct file_entry))
        return false;
    size_t path = sizeof files + files.count * sizeof(struct file_entry);
    for (size_t i = 0; i < files.count; i++) {
        struct file_entry entry;
        memcpy(&entry, note->bytes + sizeof files + i * sizeof entry, sizeof entry);
        struct file_mapping mapping = {entry.start, entry.end, 0, (const char *)note->bytes + path};
        size_t length = strnlen(mapping.path, note->size - path);
        if (length == note->size - path || entry.start >= entry.end ||
            __builtin_mul_overflow(entry.page_offset, files.page_size, &mapping.offset))
            return false;
        g_array_append_val(core->file_mappings, mapping);
        path += length + 1;
    }
    return true;
}

static bool read_core_note(struct core *core, const struct note *note)
{
    switch (note->type) {
    case NT_PRSTATUS:
        return read_thread(core, note);
    case NT_FPREGSET:
        return add_registers(core, note, core->architecture->vectors_offset,
                             core->architecture->vectors_size);
    case NT_SIGINFO:
        return read_signal(core, note);
    case NT_PRPSINFO:
        return read_process(core, note);
    case NT_AUXV:
        return read_startup(core, note);
    case NT_FILE:
        return read_files(core, note);
    default:
        return true;
    }
}

static bool read_linux_note(struct core *core, const struct note *note)
{
    struct thread *thread = current_thread(core);
    switch (note->type) {
    case NT_X86_XSTATE:
        return add_registers(core, note, WIDE_VECTORS_START, WIDE_VECTORS_END - WIDE_VECTORS_START);
    case NT_ARM_TLS:
        return thread && note_copy(note, 0, &thread->thread_pointer, sizeof thread->thread_pointer);
    case NT_ARM_PAC_MASK: /* the mask for data, then the one for code */
        return note_copy(note, sizeof(uint64_t), &core->pointer_signature_mask, sizeof(uint64_t));
    default:
        return true;
    }
}

bool core_read_notes(struct core *core, const uint8_t *bytes, size_t size)
{
    struct note_cursor cursor = {bytes, size};
    bool sound = true;
    /* No real note lacks an owner; without that test, a hole of a terabyte would be read as empty notes. */
    for (struct note note; note_next(&cursor, &note) && note.owner_size;) {
        if (note_is_from(&note, "CORE"))
            sound &= read_core_note(core, &note);
        else if (note_is_from(&note, "LINUX"))
            sound &= read_linux_note(core, &note);
        else if (note_is_from(&note, RESIDENCY_NOTE_OWNER) && note.type == RESIDENCY_NOTE)
            core->residency = note;
        else if (note_is_from(&note, "GDB"))
            core->target.from_gdb = true;
    }
    return sound && cursor.size == 0;
}
