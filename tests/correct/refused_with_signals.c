/* A signal that arrives during a malloc that is made to fail is handled by the time that it returns. */
#include "tests/correct/check.h"

#include <signal.h>
#include <sys/time.h>

static void handler(int number)
{
}

int main(int count, char **words)
{
    if (count == 1) {
        char options[PATH_MAX];
        snprintf(options, sizeof options, "%s:fail_one_in=1", getenv("MCHECK_OPTIONS") ?: "");
        setenv("MCHECK_OPTIONS", options, 1);
        return execl(words[0], words[0], "again", NULL);
    }
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (int round = 0; round < 500000; round++) {
        sigset_t blocked;
        free(malloc(9));
        sigprocmask(SIG_BLOCK, NULL, &blocked);
        CHECK(!sigismember(&blocked, SIGALRM), "the signal is still blocked");
    }
    return 0;
}
