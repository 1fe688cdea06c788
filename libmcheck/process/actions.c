#include "libmcheck/process/actions.h"

#include "libmcheck/cache/thread.h"
#include "libmcheck/process/masks.h"
#include "libmcheck/process/self.h"
#include "libmcheck/rt/os/signals.h"
#include "libmcheck/rt/unwind/symbol.h"

/* The flags in which our action may differ from the program's. */
#define OUR_FLAGS ((int)(SA_SIGINFO | SA_RESETHAND | SA_ONSTACK))

/* Changed under the lock.  A delivery takes none: its loads are relaxed, since the system call that installs
 * our handler comes after the stores. */
static struct entry {
    signal_handler *watcher; /* or NULL */
    signal_handler *handler; /* the program's, or NULL for the default action */
    int flags;               /* the program's */
    bool is_inherited;       /* the program has set no action yet */
} table[NSIG];

static int libc_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    return NEXT(sigaction)(number, action, previous);
}

/* Our handlers take the lock too, so signals are blocked while it is held.  The child of vfork, _Fork or
 * clone only reads the table, and takes no lock: the holder may be a thread that it does not have. */
static signal_mask hold_table(void)
{
    signal_mask mask = signals_block_all();
    if (process_owns_its_memory())
        lock_rank(RANK_SIGNALS);
    return mask;
}

static void release_table(signal_mask mask)
{
    if (process_owns_its_memory())
        unlock_rank(RANK_SIGNALS);
    signals_restore(mask);
}

static void call_programs_handler(int number, siginfo_t *info, void *context)
{
    call_run_handler(__atomic_load_n(&table[number].handler, __ATOMIC_RELAXED), number, info, context);
}

static signal_handler *our_handler(int number)
{
    return table[number].watcher ?: call_programs_handler;
}

static bool needs_our_handler(int number, const struct sigaction *action)
{
    /* Being ignored is inherited across exec, which a handler cannot imitate. */
    if (action->sa_handler == SIG_IGN || (action->sa_handler == SIG_DFL && !table[number].watcher))
        return false;
    /* A program that asked the kernel itself may be putting our own handler back.  The child of vfork has
     * actions of its own, but shares the table with its parent. */
    return action->sa_sigaction != our_handler(number) && process_owns_its_memory();
}

/* Our handler runs with the program's mask and flags.  This and the next two are called under the lock. */
static int install(int number, const struct sigaction *wanted, struct sigaction *replaced)
{
    if (!wanted || !needs_our_handler(number, wanted))
        return libc_sigaction(number, wanted, replaced);
    struct entry *entry = &table[number];
    struct sigaction ours = *wanted;
    ours.sa_sigaction = our_handler(number);
    ours.sa_flags |= SA_SIGINFO;
    if (entry->watcher)
        ours.sa_flags &= (int)~SA_RESETHAND;
    /* The thread's stack may have overflowed, or be a goroutine's, which has no room for a handler. */
    if (wanted->sa_handler == SIG_DFL)
        ours.sa_flags |= SA_ONSTACK;
    __atomic_store_n(&entry->flags, wanted->sa_flags, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->handler, wanted->sa_sigaction, __ATOMIC_RELAXED);
    entry->is_inherited = false;
    return libc_sigaction(number, &ours, replaced);
}

/* Puts our handler in front of an action that libc has just set, without going through our sigaction. */
static void adopt(int number)
{
    struct sigaction current;
    if (libc_sigaction(number, NULL, &current) == 0 && needs_our_handler(number, &current))
        install(number, &current, NULL);
}

/* Turns the kernel's action into the one that it would have without us.  `entry` is the table's entry as it
 * was when the action was read. */
static void hide_our_handler(int number, const struct entry *entry, struct sigaction *action)
{
    bool was_reset =
        action->sa_handler == SIG_DFL && (unsigned)(action->sa_flags & entry->flags) & SA_RESETHAND;
    if (was_reset)
        action->sa_flags &= entry->flags | ~SA_SIGINFO;
    if (action->sa_sigaction != our_handler(number))
        return;
    if (entry->is_inherited) {
        *action = (struct sigaction){.sa_handler = SIG_DFL};
    } else {
        action->sa_sigaction = entry->handler;
        action->sa_flags = (action->sa_flags & ~OUR_FLAGS) | (entry->flags & OUR_FLAGS);
    }
}

void actions_watch(int number, signal_handler *handler)
{
    struct entry *entry = &table[number];
    struct sigaction current;
    signal_mask mask = hold_table();
    libc_sigaction(number, NULL, &current);
    hide_our_handler(number, entry, &current);
    __atomic_store_n(&entry->watcher, handler, __ATOMIC_RELAXED);
    if (needs_our_handler(number, &current))
        install(number, &current, NULL);
    entry->is_inherited = current.sa_handler == SIG_DFL && current.sa_flags == 0;
    release_table(mask);
}

static bool is_signal(int number)
{
    return number > 0 && number < NSIG;
}

static int exchange(int number, const struct sigaction *wanted, struct sigaction *previous)
{
    signal_mask mask = hold_table();
    struct entry before = table[number];
    int result = install(number, wanted, previous);
    if (result == 0)
        hide_our_handler(number, &before, previous);
    release_table(mask);
    return result;
}

int actions_set(int number, const struct sigaction *action, struct sigaction *previous)
{
    /* Copied outside the lock, where a bad pointer is an ordinary fault.  The two pointers may be equal. */
    struct sigaction wanted = action ? *action : (struct sigaction){0}, replaced;
    if (number != SIGSEGV)
        masks_hide_fault(&wanted.sa_mask);
    int result = (is_signal(number) ? exchange : libc_sigaction)(number, action ? &wanted : NULL, &replaced);
    if (result != 0 || !previous)
        return result;
    if (number != SIGSEGV)
        masks_show_fault(&replaced.sa_mask);
    *previous = replaced;
    return 0;
}

sighandler_t actions_set_through(sighandler_t (*function)(int, sighandler_t), int number,
                                 sighandler_t handler)
{
    if (!is_signal(number))
        return function(number, handler);
    signal_mask mask = hold_table();
    sighandler_t previous = function(number, handler);
    if ((void *)previous == (void *)our_handler(number))
        previous = (void *)table[number].handler;
    adopt(number);
    release_table(mask);
    return previous;
}

/* Does for a watched signal what SA_RESETHAND asks.  Returns the handler to call; if several threads get the
 * signal at once, NULL for all but the first. */
static signal_handler *reset_to_default(int number)
{
    struct sigaction action;
    signal_mask mask = hold_table();
    libc_sigaction(number, NULL, &action);
    hide_our_handler(number, &table[number], &action);
    signal_handler *handler = table[number].handler;
    action.sa_handler = SIG_DFL;
    install(number, &action, NULL);
    release_table(mask);
    return handler;
}

bool actions_pass_on(siginfo_t *info, ucontext_t *context)
{
    const struct entry *entry = &table[info->si_signo];
    signal_handler *handler = (unsigned)__atomic_load_n(&entry->flags, __ATOMIC_RELAXED) & SA_RESETHAND
                                  ? reset_to_default(info->si_signo)
                                  : __atomic_load_n(&entry->handler, __ATOMIC_RELAXED);
    if (handler)
        call_run_handler(handler, info->si_signo, info, context);
    return handler;
}

bool actions_uncover_default(int number)
{
    struct sigaction current;
    return table[number].watcher && !__atomic_load_n(&table[number].handler, __ATOMIC_RELAXED) &&
           libc_sigaction(number, NULL, &current) == 0 && current.sa_sigaction == table[number].watcher &&
           libc_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL) == 0;
}

void actions_die_on_return(const siginfo_t *info, ucontext_t *context)
{
    int number = info->si_signo;
    signals_block_all();
    libc_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    /* The mask that returns may block it, if the thread was in sigsuspend or ppoll. */
    sigdelset(&context->uc_sigmask, number);
    bool instruction_faults_again =
        info->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL);
    if (!instruction_faults_again)
        os_repeat_signal(info);
}
