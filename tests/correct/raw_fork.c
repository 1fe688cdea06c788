/* The child of _Fork, which runs no fork handlers, may set a signal's action whatever other threads were
 * doing. */
#include "tests/correct/check.h"

#include <signal.h>
#include <sys/syscall.h>

static void handler(int number)
{
}

static void *set_actions(void *unused)
{
    for (;;)
        signal(SIGUSR1, handler);
}

int main(void)
{
    start_thread(set_actions, NULL);
    for (int round = 0; round < 100; round++) {
        pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        if (child == 0)
            _exit(signal(SIGUSR2, SIG_DFL) == SIG_ERR);
        CHECK(status_of(child) == 0, "the child failed");
    }
    return 0;
}
