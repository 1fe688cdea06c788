#include "cli/target/symbols/debug_session.h"

#include "cli/base/exhaustion.h"

struct debug_session {
    const struct core *core;
    Dwfl *dwfl;
    Dwfl_Module **modules; /* beside the target's */
    /* Tells libdw the machine, even when no module's file was found. */
    Elf64_Ehdr header;
    Elf *elf;
};

static pid_t next_thread(G_GNUC_UNUSED Dwfl *dwfl, G_GNUC_UNUSED void *session, G_GNUC_UNUSED void **thread)
{
    return 0;
}

/* The ids in a core need not be distinct, so libdw knows a thread by its index plus one. */
static bool get_thread(G_GNUC_UNUSED Dwfl *dwfl, pid_t number, void *argument, void **session)
{
    const struct debug_session *self = argument;
    *session = argument;
    return number > 0 && (size_t)number <= self->core->target.thread_count;
}

static bool read_word(G_GNUC_UNUSED Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
    const struct core *core = ((const struct debug_session *)argument)->core;
    if (!target_word(&core->target, address, word))
        return false;
    /* libdw does not strip aarch64's signatures from return addresses. */
    *word &= ~core->pointer_signature_mask;
    return true;
}

/* Undoes a call that has just been made.  Returns an address inside its instruction. */
static uint64_t return_to_caller(const struct core *core, Dwarf_Word *registers)
{
    enum { AARCH64_LINK_REGISTER = 30, X86_64_PC = 16 };
    if (core->target.machine == MACHINE_AARCH64)
        return registers[AARCH64_LINK_REGISTER] - 1;
    Dwarf_Word *stack_pointer = &registers[core->architecture->dwarf_stack_pointer];
    target_word(&core->target, *stack_pointer, &registers[X86_64_PC]);
    *stack_pointer += sizeof(uint64_t);
    return --registers[X86_64_PC];
}

static bool set_registers(Dwfl_Thread *handle, void *argument)
{
    const struct core *core = ((const struct debug_session *)argument)->core;
    const struct thread *thread = &core->target.threads[dwfl_thread_tid(handle) - 1];
    Dwarf_Word registers[MAX_DWARF_REGISTERS] = {0};
    for (size_t i = 0; i < core->architecture->dwarf_count; i++)
        registers[i] = thread->registers[core->architecture->from_dwarf[i]] & ~core->pointer_signature_mask;
    uint64_t pc = thread->pc;
    if (!target_may_be_code(&core->target, pc))
        pc = return_to_caller(core, registers);
    dwfl_thread_state_register_pc(handle, pc);
    return dwfl_thread_state_registers(handle, 0, core->architecture->dwarf_count, registers);
}

static void start(struct debug_session *session)
{
    static const Dwfl_Callbacks file_callbacks = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = dwfl_standard_find_debuginfo,
    };
    static const Dwfl_Thread_Callbacks thread_callbacks = {
        .next_thread = next_thread,
        .get_thread = get_thread,
        .memory_read = read_word,
        .set_initial_registers = set_registers,
    };
    const struct target *target = &session->core->target;
    session->modules = g_new0(Dwfl_Module *, target->module_count);
    session->dwfl = dwfl_begin(&file_callbacks);
    if (!session->dwfl)
        return;
    for (size_t i = 0; i < target->module_count; i++) {
        const struct target_module *module = &target->modules[i];
        if (module->file)
            session->modules[i] =
                dwfl_report_elf(session->dwfl, module->path, module->file, -1, module->bias, true);
        check_memory();
    }
    dwfl_report_end(session->dwfl, NULL, NULL);

    session->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = session->core->architecture->elf_machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
    };
    session->elf = elf_memory((char *)&session->header, sizeof session->header);
    dwfl_attach_state(session->dwfl, session->elf, 1, &thread_callbacks, session);
}

Dwfl *debug_session_of(const struct core *core)
{
    if (!core->caches->session) {
        core->caches->session = g_new0(struct debug_session, 1);
        core->caches->session->core = core;
        start(core->caches->session);
    }
    return core->caches->session->dwfl;
}

Dwfl_Module *debug_session_module(const struct core *core, const struct target_module *module)
{
    return module->file && debug_session_of(core)
               ? core->caches->session->modules[module - core->target.modules]
               : NULL;
}

void debug_session_free(struct debug_session *session)
{
    if (!session)
        return;
    dwfl_end(session->dwfl);
    elf_end(session->elf);
    g_free(session->modules);
    g_free(session);
}
