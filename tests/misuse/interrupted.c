/* A timer's handler interrupts one of the library's functions again and again, and allocates or jumps away.
 * Then comes a double free, which must still be found.  usage: interrupted FUNCTION return|jump|hidden */
#include "libmcheck/include/heapward/mcheck.h"
#include "tests/correct/check.h"

#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#pragma weak mcheck_context_create
#pragma weak mcheck_context_alloc
#pragma weak mcheck_context_delete
#pragma weak mcheck_verify_heap

enum { INTERRUPTIONS = 100 };
static sigjmp_buf top;
static volatile sig_atomic_t interruptions;
static int jumps;

static void start_timer(void)
{
    if (interruptions++ < INTERRUPTIONS) /* NOLINTNEXTLINE(bugprone-signal-handler) */
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
}

static void interrupt(int number)
{
    /* NOLINTBEGIN(bugprone-signal-handler) */
    if (jumps)
        siglongjmp(top, 1);
    for (size_t size = 16; size < 4 << 20; size *= 9)
        free(realloc(malloc(size), size + 100));
    start_timer();
    /* NOLINTEND(bugprone-signal-handler) */
}

static void call(const char *function, size_t round)
{
    if (strcmp(function, "small") == 0) {
        free(malloc(40));
    } else if (strcmp(function, "large") == 0) {
        free(realloc(malloc(round * 7919 % 300000), round * 104729 % 3000000));
    } else if (strcmp(function, "trim") == 0) {
        malloc_trim(0);
    } else if (strcmp(function, "statistics") == 0) {
        mallinfo2();
    } else if (strcmp(function, "tune") == 0) {
        mallopt(M_TOP_PAD, 1 << 17);
    } else if (strcmp(function, "verify") == 0) {
        mcheck_verify_heap();
    } else if (strcmp(function, "findings") == 0) {
        malloc_usable_size(&round);
    } else if (strcmp(function, "contexts") == 0) {
        mcheck_context *context = mcheck_context_create("scratch", NULL);
        mcheck_context_alloc(context, 40);
        mcheck_context_delete(context);
    } else if (fork() == 0) {
        _exit(0);
    }
}

/* Past every wrapper, as a plugin that was opened with RTLD_DEEPBIND does it. */
static void install_behind_our_back(void)
{
    __typeof__(&sigaction) of_libc = dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), "sigaction");
    of_libc(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
}

int main(int count, char **words)
{
    static size_t round;
    jumps = strcmp(words[2], "jump") == 0;
    signal(SIGCHLD, SIG_IGN);
    signal(SIGALRM, interrupt);
    if (strcmp(words[2], "hidden") == 0)
        install_behind_our_back();
    sigsetjmp(top, 1);
    for (start_timer(); interruptions <= INTERRUPTIONS;)
        call(words[1], round++);

    exercise_heap();
    char *twice = malloc(40);
    free(twice);
    free(twice); /* NOLINT(clang-analyzer-unix.Malloc) */
    return 0;
}
