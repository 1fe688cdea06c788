#include "libmcheck/leaks/stop_ptrace.h"

#include "libmcheck/rt/os/os.h"

enum { HELPER_STACK_SIZE = 64 * KIB };

/* The kernel sets PHASE_GONE when the helper ends. */
enum phase { PHASE_GONE, PHASE_STARTING, PHASE_STOPPING, PHASE_STOPPED, PHASE_RESUMING };

static uint32_t phase;
static int helper;

static void enter_phase(enum phase from, enum phase to)
{
    uint32_t expected = from;
    /* Release: pairs with the acquire in await_phase_after. */
    __atomic_compare_exchange_n(&phase, &expected, to, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    task_wake_all(&phase);
}

static enum phase await_phase_after(enum phase current)
{
    uint32_t now;
    while ((now = __atomic_load_n(&phase, __ATOMIC_ACQUIRE)) == current)
        task_sleep_on(&phase, current, 0);
    return now;
}

static bool ask(int process, struct stopped_thread *thread)
{
    (void)process;
    return task_seize(thread->id);
}

static bool has_stopped(struct stopped_thread *thread)
{
    thread->stopped =
        task_has_stopped(thread->id, &thread->signal) && machine_read_thread(thread->id, &thread->registers);
    return thread->stopped;
}

/* The helper shares its parent's thread-local data, and so may use none.  Its end releases any thread that
 * was seized but has not stopped. */
static int helper_main(void *argument)
{
    static const struct stop_method method = {ask, has_stopped};
    struct thread_list *list = argument;
    if (!task_become_helper(list->process))
        return 0;
    await_phase_after(PHASE_STARTING);
    if (thread_list_stop(list, &method)) {
        enter_phase(PHASE_STOPPING, PHASE_STOPPED);
        await_phase_after(PHASE_STOPPED);
    }
    for (size_t i = 0; i < list->count; i++)
        if (list->threads[i].stopped)
            task_release(list->threads[i].id, list->threads[i].signal);
    return 0;
}

static bool attempt(struct thread_list *list, char *stack, bool with_permission)
{
    phase = PHASE_STARTING;
    helper = task_start_helper(helper_main, list, stack + HELPER_STACK_SIZE, &phase);
    if (helper < 0)
        return false;
    if (with_permission)
        task_allow_tracer(helper);
    enter_phase(PHASE_STARTING, PHASE_STOPPING);
    if (await_phase_after(PHASE_STOPPING) == PHASE_STOPPED)
        return true;
    ptrace_resume();
    for (; list->count > 0; list->count--)
        list->threads[list->count - 1] = (struct stopped_thread){0};
    return false;
}

/* Under Yama the helper needs our permission to trace us.  Giving it revokes that of any tracer that the
 * program named, so we first try without. */
bool ptrace_stop(struct thread_list *list)
{
    static char *stack;
    if (!stack && !(stack = os_map_internal(HELPER_STACK_SIZE)))
        return false;
    return attempt(list, stack, false) || (task_tracing_needs_permission() && attempt(list, stack, true));
}

void ptrace_resume(void)
{
    enter_phase(PHASE_STOPPED, PHASE_RESUMING);
    task_await_helper(helper);
}
