/* Every way to set an action for SIGSEGV behaves as libc says, on an overflowed stack too. */
#include "tests/correct/check.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

static sigjmp_buf back;
static volatile char *closed_page;

static void jump_back(int number)
{
    siglongjmp(back, 1);
}

static int fault_is_caught(void)
{
    if (sigsetjmp(back, 1))
        return 1;
    *closed_page = 1;
    return 0;
}

static int descend(volatile char *above)
{
    volatile char frame[512] = {*above};
    return descend(frame) + frame[1];
}

static void *overflow_stack(void *unused)
{
    static char spare[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_back, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(back, 1))
        descend(spare);
    exercise_heap();
    return NULL;
}

static void fault_twice_with_one_shot(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_back, .sa_flags = SA_RESETHAND}, NULL);
    CHECK(fault_is_caught(), "no fault");
    fault_is_caught();
}

static void raise_by_default(void)
{
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

int main(void)
{
    closed_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sighandler_t (*const setters[])(int, sighandler_t) = {signal, sysv_signal, sigset};
    for (int i = 0; i < 3; i++) {
        CHECK(setters[i](SIGSEGV, jump_back) == SIG_DFL, "setter %d saw a stranger's handler", i);
        CHECK(fault_is_caught(), "no fault");
        sighandler_t left = setters[i](SIGSEGV, SIG_DFL);
        CHECK(left == (setters[i] == sysv_signal ? SIG_DFL : jump_back), "setter %d lost its handler", i);
    }
    CHECK(WTERMSIG(status_of_calling(fault_twice_with_one_shot)) == SIGSEGV, "SA_RESETHAND did not reset");
    CHECK(WTERMSIG(status_of_calling(raise_by_default)) == SIGSEGV, "raise did not kill");
    return pthread_join(start_thread(overflow_stack, NULL), NULL);
}
