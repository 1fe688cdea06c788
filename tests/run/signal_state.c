/* Prints all that a program can learn of its signal actions and stacks, before and after it changes them, and
 * again after exec.  The output must be the same with the library as without. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t calls;

static void count_call(int number)
{
    calls++;
}

static const char *name_of(sighandler_t handler)
{
    return handler == SIG_DFL      ? "default"
           : handler == SIG_IGN    ? "ignore"
           : handler == SIG_ERR    ? "error"
           : handler == count_call ? "own"
                                   : "foreign";
}

static void show_actions(const char *stage)
{
    for (int number = 0; number <= NSIG; number++) {
        struct sigaction action = {0};
        int error = sigaction(number, NULL, &action) == 0 ? 0 : errno;
        printf("%s %d: %d %s %x %lx %d\n", stage, number, error, name_of(action.sa_handler), action.sa_flags,
               action.sa_mask.__val[0], calls);
    }
}

static void *show_stack(void *unused)
{
    static char own[64 << 10];
    const stack_t changes[] = {
        {own, 0, sizeof own}, {.ss_flags = SS_DISABLE}, {own, 0, 1}, {own, 0, sizeof own}};
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        stack_t old = {0};
        int result = sigaltstack(&changes[i], &old);
        printf("stack: %d %d %d %zu\n", result, old.ss_sp == own, old.ss_flags, old.ss_size);
    }
    return NULL;
}

int main(int count, char **words)
{
    static const int signals[] = {SIGABRT, SIGBUS, SIGTERM, SIGINT, SIGCHLD, SIGKILL, 40};
    pthread_t thread;
    pthread_create(&thread, NULL, show_stack, NULL);
    pthread_join(thread, NULL);
    show_stack(NULL);
    show_actions("start");
    if (count > 1)
        return 0;

    for (const int *each = signals; each < signals + sizeof signals / sizeof *signals; each++) {
        struct sigaction once = {.sa_handler = count_call, .sa_flags = SA_RESETHAND | SA_NODEFER};
        sigaddset(&once.sa_mask, SIGUSR1);
        printf("%s\n", name_of(signal(*each, count_call)));
        show_actions("signal");
        siginterrupt(*each, 1);
        printf("%s\n", name_of(signal(*each, count_call)));
        show_actions("interrupting");
        if (sigaction(*each, &once, NULL) == 0) {
            show_actions("once");
            raise(*each);
        }
        show_actions("reset");
    }
    signal(SIGHUP, SIG_IGN);
    signal(SIGFPE, SIG_IGN);
    signal(SIGILL, count_call);
    fflush(stdout);
    return execl(words[0], words[0], "again", NULL);
}
