/* The binfmt_misc interpreter of scripts/test-aarch64, which defines SYSROOT.  It is linked statically, and
 * so ignores an LD_PRELOAD that is meant for the emulated program; qemu itself would complain of it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef SYSROOT
#define SYSROOT "/"
#endif

enum { MOST_ADDED_WORDS = 8, CANNOT_RUN = 126 };

/* The kernel passes the program's path, and then all of its words. */
int main(int count, char **words)
{
    char *setting = NULL, *command[count + MOST_ADDED_WORDS];
    const char *preload = getenv("LD_PRELOAD");
    if (count < 3 || (preload && asprintf(&setting, "LD_PRELOAD=%s", preload) < 0))
        return CANNOT_RUN;
    size_t used = 0;
    command[used++] = "qemu-aarch64";
    command[used++] = "-L";
    command[used++] = SYSROOT;
    if (setting) {
        command[used++] = "-E";
        command[used++] = setting;
        unsetenv("LD_PRELOAD");
    }
    command[used++] = "-0";
    command[used++] = words[2];
    command[used++] = words[1];
    memcpy(command + used, words + 3, (count - 2) * sizeof *words);
    execvp(command[0], command);
    perror(command[0]);
    return CANNOT_RUN;
}
