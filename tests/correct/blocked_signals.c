/* Threads that block every signal see that they do, and can wait for a SIGSEGV that is sent to the process.
 */
#include "tests/correct/check.h"

#include <signal.h>

static sigset_t all;

static void *wait_for_signal(void *unused)
{
    sigset_t now;
    int number;
    pthread_sigmask(SIG_BLOCK, NULL, &now);
    CHECK(sigismember(&now, SIGSEGV), "the mask was not inherited");
    exercise_heap();
    CHECK(sigwait(&all, &number) == 0 && number == SIGSEGV, "the signal did not come");
    return NULL;
}

int main(void)
{
    sigset_t before, now;
    struct sigaction action;
    sigfillset(&all);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = _exit, .sa_mask = all}, NULL);
    CHECK(!sigaction(SIGUSR1, NULL, &action) && sigismember(&action.sa_mask, SIGSEGV), "a mask changed");

    sigprocmask(SIG_SETMASK, &all, &before);
    pthread_t thread = start_thread(wait_for_signal, NULL);
    kill(getpid(), SIGSEGV);
    pthread_join(thread, NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    CHECK(!sigprocmask(SIG_BLOCK, NULL, &now) && !sigismember(&now, SIGSEGV), "the mask was not restored");
    CHECK(sigprocmask(-1, &all, NULL) == -1, "a bad operation was accepted");
    return 0;
}
