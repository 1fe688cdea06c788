/* A program can protect its own heap pages, catch the faults itself, and exit with a page still protected. */
#include "tests/correct/check.h"

#include <signal.h>
#include <sys/mman.h>

static char *volatile watched, *kept;
static volatile size_t span;
static volatile sig_atomic_t faults;

static void on_fault(int sig, siginfo_t *info, void *context)
{
    char *at = info->si_addr;
    if (at < watched || at >= watched + span) {
        (void)!write(2, "stray fault\n", 12);
        _exit(1);
    }
    faults++;
    mprotect(watched, span, PROT_READ | PROT_WRITE);
}

int main(void)
{
    size_t page = getpagesize();
    struct sigaction mine = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, now;
    CHECK(!sigaction(SIGSEGV, &mine, NULL), "cannot install a handler");
    for (int i = 0; i < 90; i++) {
        span = page << i % 9;
        CHECK((watched = aligned_alloc(page, span)), "allocation failed");
        memset(watched, i, span);
        CHECK(!mprotect(watched, span, PROT_NONE), "mprotect failed");
        for (int k = 0; k < 50; k++) { /* the neighbours come and go meanwhile */
            void *a = aligned_alloc(page, span), *b = malloc(100);
            free(a);
            free(b);
        }
        CHECK(faults == i, "the allocator touched a live block");
        CHECK(((volatile char *)watched)[span - 1] == i && faults == i + 1, "our handler missed its fault");
        free(watched);
    }
    CHECK(!sigaction(SIGSEGV, NULL, &now) && now.sa_sigaction == on_fault, "our handler was replaced");
    signal(SIGSEGV, SIG_DFL);
    CHECK((kept = aligned_alloc(page, page)) && !mprotect(kept, page, PROT_NONE),
          "cannot protect the last block");
    return 0;
}
