/* Stands in for a program of another architecture, which has been renamed with the suffix below, and runs it
 * under $EMULATOR.  Link it statically, so that it ignores an LD_PRELOAD that is meant for that program. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SUFFIX ".foreign"

enum { MOST_ADDED_WORDS = 8, CANNOT_RUN = 126 };

int main(int count, char **words)
{
    char program[PATH_MAX + sizeof SUFFIX] = "", *setting = NULL, *command[count + MOST_ADDED_WORDS];
    const char *preload = getenv("LD_PRELOAD");
    ssize_t length = readlink("/proc/self/exe", program, PATH_MAX);
    size_t used = 0;
    command[used++] = getenv("EMULATOR");
    if (!command[0] || length < 0 || (preload && asprintf(&setting, "LD_PRELOAD=%s", preload) < 0)) {
        fprintf(stderr, "%s: cannot run this without $EMULATOR and /proc\n", words[0]);
        return CANNOT_RUN;
    }
    memcpy(program + length, SUFFIX, sizeof SUFFIX);
    if (setting) {
        command[used++] = "-E";
        command[used++] = setting;
        unsetenv("LD_PRELOAD");
    }
    command[used++] = "-0";
    command[used++] = words[0];
    command[used++] = program;
    memcpy(command + used, words + 1, count * sizeof *words);
    execvp(command[0], command);
    perror(command[0]);
    return CANNOT_RUN;
}
