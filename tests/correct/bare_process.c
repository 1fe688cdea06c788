/* The heap needs no arguments, environment, /proc or standard descriptors once the program has started. */
#include "tests/correct/check.h"

static void *use_heap(void *unused)
{
    exercise_heap();
    return NULL;
}

static void in_child(void)
{
    pthread_join(start_thread(use_heap, NULL), NULL);
}

static void overwrite(char **strings)
{
    for (; *strings; strings++) {
        memset(*strings, 'x', strlen(*strings) + 1);
        *strings = NULL;
    }
}

int main(int argc, char **argv)
{
    overwrite(argv);
    overwrite(environ);
    clearenv();
    /* Only root may do this; the rest holds for anyone. */
    CHECK(chroot("/dev") == 0 || geteuid() != 0, "chroot failed");
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    exercise_heap();
    CHECK(status_of_calling(in_child) == 0, "the child failed");
    return 0;
}
