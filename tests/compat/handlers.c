/* A timer interrupts the heap, and its handler allocates, jumps out or exits.  POSIX forbids it; programs do
 * it. */
#include "tests/correct/check.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { INTERRUPTIONS = 200 };

static sigjmp_buf back;
static volatile sig_atomic_t interruptions;
static int jumps;

static void interrupt(int number)
{
    /* NOLINTBEGIN(bugprone-signal-handler) */
    free(realloc(strdup("in a handler"), 1 + interruptions * 50));
    if (++interruptions == INTERRUPTIONS)
        exit(0);
    if (jumps && interruptions % 40 == 0)
        siglongjmp(back, 1);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
    /* NOLINTEND(bugprone-signal-handler) */
}

int main(int argc, char **argv)
{
    jumps = argc > 1;
    signal(SIGALRM, interrupt);
    sigsetjmp(back, 1);
    raise(SIGALRM);
    for (size_t i = 0;; i++) {
        void *block = malloc(i * 61 % 40000);
        CHECK(block, "malloc failed");
        free(block);
    }
}
