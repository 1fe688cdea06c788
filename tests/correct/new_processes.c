/* Every way to start a process works while another thread allocates and takes libc locks of its own. */
#include "tests/correct/check.h"

#include <grp.h>
#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>

static atomic_int stop;

static void nothing(void)
{
}

static void *use_libc(void *unused)
{
    for (int i = 0; !stop; i++) {
        exercise_heap();
        getgrgid(0);
        tzset();
        freelocale(newlocale(LC_ALL_MASK, "C.UTF-8", NULL));
        if (i < 100)
            pthread_atfork(nothing, nothing, nothing);
        usleep(1000);
    }
    return NULL;
}

static void allocate_and_leave(void)
{
    exercise_heap();
    _exit(0);
}

static pid_t start_by_vfork(char **words)
{
    pid_t child = vfork();
    if (child == 0) {
        /* NOLINTBEGIN(clang-analyzer-unix.Vfork): shells do this much */
        free(malloc(100));
        signal(SIGSEGV, SIG_IGN);
        execv(words[0], words);
        /* NOLINTEND(clang-analyzer-unix.Vfork) */
        _exit(1);
    }
    return child;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return 0;
    /* No fork handler runs for this one, so it is sound only while there is one thread. */
    pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        allocate_and_leave();
    CHECK(status_of(child) == 0, "the child of clone failed");

    char *words[] = {argv[0], "child", NULL};
    pthread_t thread = start_thread(use_libc, NULL);
    for (int i = 0; i < 10; i++) {
        CHECK(status_of_calling(allocate_and_leave) == 0, "the child of fork failed");
        CHECK(status_of(start_by_vfork(words)) == 0, "the child of vfork failed");
        CHECK(!posix_spawn(&child, words[0], NULL, NULL, words, environ) && !status_of(child),
              "spawn failed");
#if __GLIBC_PREREQ(2, 34)
        child = _Fork();
        if (child == 0)
            _exit(signal(SIGSEGV, SIG_DFL) == SIG_ERR);
        CHECK(status_of(child) == 0, "the child of _Fork failed");
#endif
    }
    CHECK(signal(SIGSEGV, SIG_DFL) == SIG_DFL, "the child of vfork changed its parent's action");
    stop = 1;
    return pthread_join(thread, NULL);
}
