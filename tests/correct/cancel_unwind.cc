/* Exceptions, thread exit and cancellation run every destructor, and malloc is never a cancellation point. */
#include "tests/correct/check.h"

#include <atomic>
#include <mutex>
#include <stdexcept>
#include <string>

static std::atomic<int> destroyed;
static std::atomic<bool> got_past_heap;
struct Guard {
    std::string text = std::string(200, 'g');
    ~Guard()
    {
        text += text, destroyed++;
    }
};

enum How { THROW, EXIT, CANCEL };
__attribute__((noinline)) static void descend(int depth, How how)
{
    Guard guard;
    if (depth)
        return descend(depth - 1, how);
    if (how == THROW)
        throw std::runtime_error(guard.text);
    if (how == EXIT)
        pthread_exit(nullptr);
    pthread_cancel(pthread_self());
    for (int i = 0; i < 2000; i++)
        free(malloc(i % 200 ? 16 + i : 1 << 20));
    got_past_heap = true;
    pthread_testcancel();
}

static void *worker(void *how)
{
    std::once_flag once; /* the exception also crosses a cleanup frame inside libc */
    try {
        std::call_once(once, [] { descend(4, THROW); });
    } catch (const std::runtime_error &) {
    }
    descend(4, *static_cast<How *>(how));
    return how;
}

int main()
{
    for (int i = 0; i < 40; i++) {
        How how = i % 2 ? CANCEL : EXIT;
        pthread_t t;
        void *result;
        destroyed = 0;
        got_past_heap = false;
        CHECK(!pthread_create(&t, nullptr, worker, &how) && !pthread_join(t, &result), "no thread");
        CHECK(result == (how == CANCEL ? PTHREAD_CANCELED : nullptr), "wrong thread result");
        CHECK(how != CANCEL || got_past_heap, "the thread was cancelled inside malloc or free");
        CHECK(destroyed == 10, "%d of 10 destructors ran", destroyed.load());
    }
    return 0;
}
