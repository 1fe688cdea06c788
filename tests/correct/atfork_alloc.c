/* Fork handlers may allocate and wait for an allocating thread, even if registered before the first malloc.
 */
#include "tests/correct/check.h"

static void *use_heap(void *arg)
{
    void *p[300];
    for (int i = 0; i < 300; i++)
        CHECK((p[i] = malloc((size_t)16 << i % 15)), "malloc failed in a fork handler");
    for (int i = 0; i < 300; i++)
        free(p[i]);
    return arg;
}

static void after_fork(void)
{
    use_heap(NULL);
}

static void prepare(void)
{ /* like a thread pool that winds down before a fork */
    pthread_t t;
    use_heap(NULL);
    CHECK(!pthread_create(&t, NULL, use_heap, NULL) && !pthread_join(t, NULL), "no thread");
}

/* The first handlers registered run closest to the fork, inside everyone else's. */
static void register_first(int argc, char **argv, char **envp)
{
    pthread_atfork(prepare, after_fork, after_fork);
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(int, char **,
                                                                            char **) = register_first;

int main(void)
{
    use_heap(NULL);
    pthread_atfork(prepare, after_fork, after_fork);
    for (int i = 0; i < 5; i++) {
        int status;
        pid_t pid = fork();
        if (pid == 0)
            _exit(0);
        CHECK(pid > 0 && waitpid(pid, &status, 0) == pid, "fork failed");
        CHECK(status == 0, "child ended with status %#x", status);
    }
    return 0;
}
