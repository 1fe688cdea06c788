#include "libmcheck/leaks/thread_list.h"

#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/os/os.h"

enum {
    SPARE_THREADS = 64,
    PATIENCE_MS = 10000, /* a thread that waits for a disk, or in vfork, does not stop until that ends */
    SLEEPER_PATIENCE_MS = 2000, /* one that merely sleeps on must have blocked the signal */
};

struct thread_list *thread_list_new(size_t expected)
{
    size_t capacity = 2 * expected + SPARE_THREADS;
    size_t length =
        align_up(sizeof(struct thread_list) + capacity * sizeof(struct stopped_thread), os_page_size());
    struct thread_list *list = os_map(length);
    if (list)
        *list = (struct thread_list){length, 0, capacity, (int)os_process_id(), (int)os_thread_id()};
    return list;
}

struct round {
    struct thread_list *list;
    const struct stop_method *method;
    size_t known; /* how many threads earlier rounds found */
};

static bool ask_if_new(void *context, int id)
{
    const struct round *round = context;
    struct thread_list *list = round->list;
    if (id == list->caller)
        return true;
    for (size_t i = 0; i < round->known; i++)
        if (list->threads[i].id == id)
            return true;
    if (list->count == list->capacity)
        return false;
    struct stopped_thread *thread = &list->threads[list->count];
    thread->id = id;
    /* Release: pairs with the acquire with which a signalled thread looks for its entry. */
    __atomic_store_n(&list->count, list->count + 1, __ATOMIC_RELEASE);
    return round->method->ask(list->process, thread) || task_state(list->process, id) == TASK_GONE;
}

static bool await_stop(const struct round *round, struct stopped_thread *thread, uint32_t started)
{
    while (!round->method->has_stopped(thread)) {
        enum task_state state = task_state(round->list->process, thread->id);
        if (state == TASK_GONE)
            return true;
        if (clock_milliseconds() - started > (state == TASK_ASLEEP ? SLEEPER_PATIENCE_MS : PATIENCE_MS))
            return round->method->has_stopped(thread);
        os_nap();
    }
    return true;
}

/* Until a listing shows no new thread, since one may have started another meanwhile. */
bool thread_list_stop(struct thread_list *list, const struct stop_method *method)
{
    uint32_t started = clock_milliseconds();
    for (;;) {
        struct round round = {list, method, list->count};
        bool stopped = tasks_each(list->process, ask_if_new, &round);
        for (size_t i = round.known; stopped && i < list->count; i++)
            stopped = await_stop(&round, &list->threads[i], started);
        if (!stopped || list->count == round.known)
            return stopped;
    }
}
