#include "cli/target/fault.h"

#include "cli/target/core/core.h"

#include <signal.h>

/* The kernel's struct rt_sigframe, from where the stack pointer is once a handler has returned. */
struct x86_64_signal_frame {
    uint64_t flags, link, stack[3];
    uint64_t registers[16], pc, eflags, segments, error, trap, old_mask, address;
    uint64_t rest[10];
    struct signal_note signal; /* only with SA_SIGINFO */
};

struct aarch64_signal_frame {
    struct signal_note signal;
    uint8_t rest[128 - sizeof(struct signal_note) + 176];
    uint64_t address, registers[32], pc;
};

enum { TRAP_STACK_SEGMENT = 12, TRAP_PROTECTION = 13, TRAP_PAGE_FAULT = 14 };
enum { X86_64_REGISTERS = 16, X86_64_SP = 4, AARCH64_SP = 31 };

static bool is_memory_signal(int number)
{
    return number == SIGSEGV || number == SIGBUS;
}

static void read_thread(const struct target *target, struct fault *fault)
{
    static const uint8_t x86_64_to_dwarf[X86_64_REGISTERS] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                              8, 9, 10, 11, 12, 13, 14, 15};
    const struct thread *thread = target->threads;
    bool is_x86 = target->machine == MACHINE_X86_64;
    for (size_t i = 0; i < (is_x86 ? X86_64_REGISTERS : MAX_REGISTERS); i++)
        fault->state.registers[i] =
            thread->registers[core_of(target)->architecture->from_dwarf[is_x86 ? x86_64_to_dwarf[i] : i]];
    fault->signal = target->signal.number;
    fault->state.pc = thread->pc;
    fault->state.stack_pointer = thread->stack_pointer;
    fault->state.has_address = target->signal.has_address;
    fault->state.address = target->signal.address;
}

static bool read_x86_64_frame(const struct target *target, uint64_t address, struct fault *fault)
{
    /* struct sigcontext has r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx and rsp. */
    static const uint8_t places[X86_64_REGISTERS] = {13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7};
    struct x86_64_signal_frame frame;
    if (!target_read(target, address, &frame, sizeof frame) || frame.trap < TRAP_STACK_SEGMENT ||
        frame.trap > TRAP_PAGE_FAULT)
        return false;
    /* The trap's number outlives its signal.  Only a fault sets the resume flag. */
    enum { RESUME_FLAG = 1 << 16 };
    if (!(frame.eflags & RESUME_FLAG))
        return false;
    for (size_t i = 0; i < X86_64_REGISTERS; i++)
        fault->state.registers[i] = frame.registers[places[i]];
    bool is_bus_error =
        frame.trap == TRAP_STACK_SEGMENT || frame.signal.number == SIGBUS || target->signal.number == SIGBUS;
    fault->signal = is_bus_error ? SIGBUS : SIGSEGV;
    fault->state.pc = frame.pc;
    fault->state.stack_pointer = fault->state.registers[X86_64_SP];
    fault->state.has_address = frame.trap == TRAP_PAGE_FAULT;
    fault->state.address = fault->state.has_address ? frame.address : 0;
    return true;
}

static bool read_aarch64_frame(const struct target *target, uint64_t address, struct fault *fault)
{
    struct aarch64_signal_frame frame;
    if (!target_read(target, address, &frame, sizeof frame) || !is_memory_signal(frame.signal.number) ||
        frame.signal.code <= 0)
        return false;
    memcpy(fault->state.registers, frame.registers, sizeof frame.registers);
    fault->signal = frame.signal.number;
    fault->state.pc = frame.pc;
    fault->state.stack_pointer = frame.registers[AARCH64_SP];
    fault->state.has_address = true;
    fault->state.address = frame.address;
    return true;
}

/* The outermost fault is the first, if the handler itself crashed.  Unwinding may end at the signal's frame,
 * if the fault was a call through a null pointer. */
static bool find_under_handler(const struct target *target, const struct thread *thread, struct fault *fault)
{
    size_t count;
    const struct call *calls = target_calls(target, thread, &count);
    for (size_t i = count; i > 0; i--) {
        struct fault found = {.first_call = MIN(i, count - 1), .state.set = fault->state.set};
        if ((i < count && !calls[i].was_interrupted) ||
            !(target->machine == MACHINE_X86_64 ? read_x86_64_frame : read_aarch64_frame)(
                target, calls[i - 1].stack_start, &found))
            continue;
        if (i < count ? found.state.pc == calls[i].pc
                      : found.state.has_address && found.state.pc == found.state.address) {
            *fault = found;
            return true;
        }
    }
    return false;
}

static bool is_in_handler(const struct target *target, const struct thread *thread)
{
    size_t count;
    const struct call *calls = target_calls(target, thread, &count);
    for (size_t i = 1; i < count; i++)
        if (calls[i].was_interrupted)
            return true;
    return false;
}

const struct thread *target_failing_thread(const struct target *target)
{
    const struct thread *handling = NULL;
    if (target->thread_count < 2 || target->pid == 0 || target->signal.sender != target->pid)
        return target->threads;
    /* Other threads may be in handlers too, to report their stacks.  So one that faulted is preferred. */
    for (size_t i = 0; i < target->thread_count; i++) {
        const struct thread *thread = &target->threads[i];
        if (find_under_handler(target, thread, &(struct fault){0}))
            return thread;
        if (!handling && is_in_handler(target, thread))
            handling = thread;
    }
    return handling ? handling : target->threads;
}

bool target_fault(const struct target *target, struct fault *fault)
{
    const struct fatal_signal *signal = &target->signal;
    *fault = (struct fault){.state.set = target->machine == MACHINE_X86_64 ? INSTRUCTIONS_X86_64
                                                                           : INSTRUCTIONS_AARCH64};
    if (target->thread_count == 0 || (!is_memory_signal(signal->number) && signal->number != SIGABRT))
        return false;
    if (find_under_handler(target, target->threads, fault))
        return true;
    if (!is_memory_signal(signal->number) || (signal->has_details && signal->code <= 0))
        return false;
    read_thread(target, fault);
    return true;
}
