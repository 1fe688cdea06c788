/* Signals that arrive inside the allocator are all handled, in order, with their own details, mask and stack.
 */
#include "tests/correct/check.h"

#include <signal.h>

enum { SIGNALS = 3000, STACK_SIZE = 64 << 10 };
static char alternate_stack[STACK_SIZE];
static volatile sig_atomic_t handled[2];

static int is_blocked(int number)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void handle(int number, siginfo_t *info, void *context)
{
    int which = number - SIGRTMIN;
    CHECK(info->si_value.sival_int == handled[which]++, "a signal was lost, or came out of order");
    CHECK(is_blocked(number) && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2), "the handler's mask is wrong");
    CHECK(!sigismember(&((ucontext_t *)context)->uc_sigmask, number), "the interrupted mask is wrong");
    CHECK(which == 0 || (size_t)((char *)&which - alternate_stack) < STACK_SIZE, "it is on the wrong stack");
}

/* In pairs, so that the kernel often stacks one handler on the other. */
static void *send_signals(void *thread)
{
    for (int i = 0; i < SIGNALS; i++) {
        for (int which = 0; which < 2; which++)
            while (pthread_sigqueue(*(pthread_t *)thread, SIGRTMIN + which, (union sigval){i}) != 0)
                continue;
        if (i % 4 == 0)
            usleep(1);
    }
    return NULL;
}

int main(void)
{
    sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = STACK_SIZE}, NULL);
    for (int which = 0; which < 2; which++) {
        struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | (which ? SA_ONSTACK : 0)};
        sigaddset(&action.sa_mask, SIGUSR1);
        sigaction(SIGRTMIN + which, &action, NULL);
    }
    pthread_t self = pthread_self(), sender = start_thread(send_signals, &self);
    for (size_t i = 0; handled[0] < SIGNALS || handled[1] < SIGNALS; i++)
        free(malloc(i % 8 ? 40 : i * 61 % 400000));
    pthread_join(sender, NULL);
    CHECK(!is_blocked(SIGRTMIN) && !is_blocked(SIGUSR1), "signals stay blocked");
    return 0;
}
