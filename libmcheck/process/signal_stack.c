#include "libmcheck/process/signal_stack.h"

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/signals.h"

#include <pthread.h>

/* Generous, since the program's handlers run here too if they ask for SA_ONSTACK and set up no stack. */
#define STACK_SIZE (128 * KIB)

/* Written at the bottom of the stack of a thread that is exiting.  To take the stack from it would need the
 * test for a sandbox, which is slow, so it keeps it until it is gone. */
struct spare_stack {
    struct spare_stack *next;
    uint32_t thread;
};

static struct spare_stack *spare_stacks;
static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static bool has_started;
static pthread_key_t exit_key;
static uint64_t first_seccomp_state;
static _Thread_local void *own_stack;
static _Thread_local stack_t programs_stack;

/* A filter that the program installed may kill it for a sigaltstack that it never calls itself. */
static bool is_sandboxed(void)
{
    return os_seccomp_state() != first_seccomp_state;
}

/* A new signal stack, with a guard page below it; or NULL. */
static void *map_stack(void)
{
    char *mapping = os_map(os_page_size() + STACK_SIZE);
    if (!mapping)
        return NULL;
    os_protect(mapping, os_page_size(), PROT_NONE);
    return mapping + os_page_size();
}

static void add_spare(struct spare_stack *stack)
{
    stack->next = __atomic_load_n(&spare_stacks, __ATOMIC_RELAXED);
    /* Release: pairs with the acquire in take_spare. */
    while (!__atomic_compare_exchange_n(&spare_stacks, &stack->next, stack, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

void signal_stack_free(void *stack)
{
    os_unmap((char *)stack - os_page_size(), os_page_size() + STACK_SIZE);
}

/* Returns one stack whose thread is gone, or NULL, and frees any others. */
static void *take_spare(void)
{
    struct spare_stack *taken = NULL, *rest = __atomic_exchange_n(&spare_stacks, NULL, __ATOMIC_ACQUIRE);
    for (struct spare_stack *stack; (stack = rest);) {
        rest = stack->next;
        if (os_thread_exists(stack->thread))
            add_spare(stack);
        else if (taken)
            signal_stack_free(stack);
        else
            taken = stack;
    }
    return taken;
}

void *signal_stack_new(void)
{
    return has_started && !is_sandboxed() ? take_spare() ?: map_stack() : NULL;
}

static void install(void)
{
    if (own_stack)
        os_signal_stack(&(stack_t){.ss_sp = own_stack, .ss_size = STACK_SIZE}, NULL);
}

void signal_stack_use(void *stack)
{
    own_stack = stack;
    install(); /* a new thread never has one */
    pthread_setspecific(exit_key, stack);
}

static void at_thread_exit(void *stack)
{
    ((struct spare_stack *)stack)->thread = os_thread_id();
    add_spare(stack);
}

void signal_stacks_start(void)
{
    first_seccomp_state = os_seccomp_state();
    has_started = pthread_key_create(&exit_key, at_thread_exit) == 0;
    /* Not signal_stack_use: this may be inside the first malloc, and pthread_setspecific can allocate. */
    own_stack = has_started ? map_stack() : NULL;
    stack_t current;
    if (os_signal_stack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        install();
}

int signal_stack_set(const stack_t *wanted, stack_t *previous)
{
    int error = os_signal_stack(wanted, previous);
    if (error == 0 && previous && own_stack && previous->ss_sp == own_stack)
        *previous = no_stack;
    if (error == 0 && wanted) {
        programs_stack = wanted->ss_flags & SS_DISABLE ? no_stack : *wanted;
        if (wanted->ss_flags & SS_DISABLE)
            install();
    }
    return error;
}

void signal_stack_call(void (*function)(void *), void *argument)
{
    uintptr_t height = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)programs_stack.ss_sp;
    char *stack = height >= programs_stack.ss_size ? NULL : own_stack ?: map_stack();
    if (stack)
        call_on_stack(function, argument, stack + STACK_SIZE);
    else
        function(argument);
}
