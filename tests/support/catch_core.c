/* usage: catch_core FILE COMMAND...
 * Runs the command, writes the core of the first process under it that crashes, and exits as a shell would.
 */
#include "cli/target/live/crash_watch.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OWN_FAILURE = 125, NOT_FOUND = 127, SIGNAL_BASE = 128 };

int main(int argc, char **argv)
{
    int gate[2], status = 0;
    if (argc < 3 || pipe(gate) != 0)
        return OWN_FAILURE;
    pid_t child = fork();
    if (child == 0) {
        char go;
        close(gate[1]);
        if (read(gate[0], &go, 1) == 1 && close(gate[0]) == 0)
            execvp(argv[2], argv + 2);
        _exit(NOT_FOUND);
    }

    g_autoptr(GError) error = NULL;
    struct crash_watch *watch = crash_watch_start(child, argv[1], &error);
    if (watch && write(gate[1], "", 1) == 1)
        for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;)
            if (!crash_watch_event(watch, pid, status, &error) || (pid == child && !WIFSTOPPED(status)))
                break;
    crash_watch_free(watch);
    if (error) {
        fprintf(stderr, "catch_core: %s\n", error->message);
        return OWN_FAILURE;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_BASE + WTERMSIG(status);
}
