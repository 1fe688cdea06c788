#include "cli/target/core/core_writer_notes.h"

#include "cli/target/core/core_format.h"
#include "cli/target/live/proc.h"
#include "cli/target/symbols/elf_image.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAX_REGISTER_SET_WORDS = 4096 };

static void append(GByteArray *notes, const void *bytes, size_t size)
{
    g_byte_array_append(notes, bytes, (unsigned)size);
}

static void append_padded(GByteArray *notes, const void *bytes, size_t size)
{
    static const uint8_t zeros[NOTE_ALIGNMENT];
    append(notes, bytes, size);
    append(notes, zeros, -size % NOTE_ALIGNMENT);
}

static void add_note(GByteArray *notes, const char *owner, uint32_t type, const void *bytes, size_t size)
{
    Elf64_Nhdr header = {(uint32_t)strlen(owner) + 1, (uint32_t)size, type};
    append(notes, &header, sizeof header);
    append_padded(notes, owner, header.n_namesz);
    append_padded(notes, bytes, size);
}

/* Returns its size, or 0 if this machine has no such set. */
static size_t read_registers(pid_t thread, uint32_t type, uint64_t *words)
{
    struct iovec set = {words, MAX_REGISTER_SET_WORDS * sizeof *words};
    return ptrace(PTRACE_GETREGSET, thread, (long)type, &set) == 0 ? set.iov_len : 0;
}

static bool add_status(GByteArray *notes, const struct stopped_process *process, pid_t thread, GError **error)
{
    const struct architecture *architecture = architecture_of(HOST_ELF_MACHINE);
    int signal = process->signal ? process->signal->si_signo : 0;
    struct {
        struct status_note status;
        uint64_t registers[MAX_REGISTER_SET_WORDS];
    } note = {.status = {.signal_number = signal, .current_signal = (int16_t)signal, .thread = thread}};
    size_t size = read_registers(thread, NT_PRSTATUS, note.registers);
    if (!size)
        return fail(error, "process %d was killed while it was being read", process->pid);
    if (!architecture || size != architecture->register_count * sizeof(uint64_t))
        return fail(error, "process %d is not a 64-bit x86-64 or aarch64 program", process->pid);
    note.registers[architecture->register_count] = true; /* floating-point registers follow */
    add_note(notes, "CORE", NT_PRSTATUS, &note, sizeof note.status + size + sizeof(uint64_t));
    return true;
}

static void add_other_registers(GByteArray *notes, pid_t thread)
{
    static const uint32_t types[] = {NT_FPREGSET, NT_X86_XSTATE, NT_ARM_TLS, NT_ARM_PAC_MASK};
    uint64_t words[MAX_REGISTER_SET_WORDS];
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        size_t size = read_registers(thread, types[i], words);
        if (size)
            add_note(notes, types[i] == NT_FPREGSET ? "CORE" : "LINUX", types[i], words, size);
    }
}

static void add_process(GByteArray *notes, pid_t pid, pid_t thread)
{
    struct process_note note = {
        .state_letter = 'R',
        .user = (uint32_t)proc_status_number(thread, "Uid", DECIMAL),
        .user_group = (uint32_t)proc_status_number(thread, "Gid", DECIMAL),
        .pid = pid,
        .parent = (int32_t)proc_status_number(thread, "PPid", DECIMAL),
    };
    g_autofree char *name = proc_read(pid, "comm", NULL);
    g_strlcpy(note.name, name ? g_strchomp(name) : "", sizeof note.name);
    size_t size = 0;
    g_autofree char *words = proc_read(thread, "cmdline", &size);
    for (size_t i = 0; words && i < MIN(size, sizeof note.command - 1); i++)
        note.command[i] = (char)(words[i] ? words[i] : ' ');
    add_note(notes, "CORE", NT_PRPSINFO, &note, sizeof note);

    g_autofree char *startup = proc_read(thread, "auxv", &size);
    if (startup)
        add_note(notes, "CORE", NT_AUXV, startup, size);
}

static void add_files(GByteArray *notes, const GArray *mappings)
{
    struct files_note files = {0, (uint64_t)getpagesize()};
    g_autoptr(GByteArray) body = g_byte_array_new(), paths = g_byte_array_new();
    append(body, &files, sizeof files);
    for (size_t i = 0; i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        if (!mapping->has_file)
            continue;
        struct file_entry entry = {mapping->start, mapping->end, mapping->offset / files.page_size};
        append(body, &entry, sizeof entry);
        append(paths, mapping->name, strlen(mapping->name) + 1);
        files.count++;
    }
    memcpy(body->data, &files, sizeof files);
    append(body, paths->data, paths->len);
    add_note(notes, "CORE", NT_FILE, body->data, body->len);
}

static void add_residency(GByteArray *notes, const GArray *mappings)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    for (size_t i = 0; i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        struct residency_entry entry = {mapping->start, mapping->resident};
        append(body, &entry, sizeof entry);
    }
    add_note(notes, RESIDENCY_NOTE_OWNER, RESIDENCY_NOTE, body->data, body->len);
}

GByteArray *core_make_notes(const struct stopped_process *process, const GArray *mappings, GError **error)
{
    g_autoptr(GByteArray) notes = g_byte_array_new();
    for (size_t i = 0; i < process->threads->len; i++) {
        pid_t thread = g_array_index(process->threads, pid_t, i);
        if (!add_status(notes, process, thread, error))
            return NULL;
        if (i == 0) {
            add_process(notes, process->pid, thread);
            if (process->signal)
                add_note(notes, "CORE", NT_SIGINFO, process->signal, sizeof *process->signal);
            add_files(notes, mappings);
        }
        add_other_registers(notes, thread);
    }
    add_residency(notes, mappings);
    return g_steal_pointer(&notes);
}
