#include "libmcheck/leaks/stop_signal.h"

#include "libmcheck/rt/os/machine_context.h"
#include "libmcheck/rt/os/os.h"

#include <pthread.h>

enum { LAST_SLEEP_SECONDS = 2 };

static struct kernel_action glibcs_action;
static struct thread_list *stopping; /* NULL unless threads are to stop */
static bool process_is_ending;
static uint32_t list_users; /* handlers that may be reading the list */
static uint32_t resumptions;

static bool is_repeatable(uint64_t number)
{
    return number != SYS_close && number != SYS_connect && number != SYS_restart_syscall;
}

/* Returns false if the thread will see a system call fail because of the signal. */
static bool check_in(struct stopped_thread *thread, ucontext_t *context)
{
    bool hidden = !machine_call_was_cut_short(context) ||
                  (is_repeatable(thread->call.number) && machine_repeat_call(context, &thread->call));
    machine_read_context(context, &thread->registers);
    thread->registers.thread_pointer = (uintptr_t)pthread_self();
    /* Release: pairs with the acquire in has_stopped. */
    __atomic_store_n(&thread->stopped, true, __ATOMIC_RELEASE);
    return hidden;
}

/* Sequentially consistent, like signal_resume: either that sees this user, or this sees no list. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_QUEUE) {
        glibcs_action.handler(number, info, context);
        return;
    }
    __atomic_add_fetch(&list_users, 1, __ATOMIC_SEQ_CST);
    struct thread_list *list = __atomic_load_n(&stopping, __ATOMIC_SEQ_CST);
    uint32_t resumed = __atomic_load_n(&resumptions, __ATOMIC_SEQ_CST);
    struct stopped_thread *own = NULL;
    int id = (int)os_thread_id();
    for (size_t i = list ? __atomic_load_n(&list->count, __ATOMIC_ACQUIRE) : 0; !own && i-- > 0;)
        own = list->threads[i].id == id ? &list->threads[i] : NULL;
    bool hidden = !own || check_in(own, context);
    __atomic_sub_fetch(&list_users, 1, __ATOMIC_SEQ_CST);

    while (own && __atomic_load_n(&resumptions, __ATOMIC_SEQ_CST) == resumed)
        task_sleep_on(&resumptions, resumed, 0);
    if (!hidden && process_is_ending)
        task_sleep_on(&resumed, resumed, LAST_SLEEP_SECONDS);
}

static bool ask(int process, struct stopped_thread *thread)
{
    thread->call = task_system_call(process, thread->id);
    return task_send_setxid(process, thread->id);
}

static bool has_stopped(struct stopped_thread *thread)
{
    return __atomic_load_n(&thread->stopped, __ATOMIC_ACQUIRE);
}

/* glibc installs its handler before it makes a second thread, so ours can copy its flags and restorer. */
bool signal_stop(struct thread_list *list, bool at_end)
{
    static const struct stop_method method = {ask, has_stopped};
    if (!task_setxid_action(NULL, &glibcs_action) || !(glibcs_action.flags & SA_SIGINFO))
        return false;
    struct kernel_action ours = {on_signal, glibcs_action.flags, glibcs_action.restorer, UINT64_MAX};
    process_is_ending = at_end;
    __atomic_store_n(&stopping, list, __ATOMIC_SEQ_CST);
    if (task_setxid_action(&ours, NULL) && thread_list_stop(list, &method))
        return true;
    signal_resume();
    return false;
}

void signal_resume(void)
{
    __atomic_store_n(&stopping, NULL, __ATOMIC_SEQ_CST);
    task_setxid_action(&glibcs_action, NULL);
    while (__atomic_load_n(&list_users, __ATOMIC_SEQ_CST) > 0)
        os_nap();
    __atomic_add_fetch(&resumptions, 1, __ATOMIC_SEQ_CST);
    task_wake_all(&resumptions);
}
