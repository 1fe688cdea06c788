/* A plugin for opener.c, which calls some of everything that our libraries export. */
#include "tests/correct/check.h"

#include <malloc.h>
#include <new>
#include <signal.h>
#include <string>
#include <sys/wait.h>

extern "C" char *trade(char *old)
{
    std::string text(old);
    CHECK(malloc_usable_size(old) > strlen(old), "the host's block has no size");
    free(realloc(old, 1000));
    delete[] new (std::nothrow) long[9];
    signal(SIGUSR1, SIG_IGN);
    fclose(fopen("/dev/null", "r"));
    if (fork() == 0)
        _exit(system("true"));
    int status;
    CHECK(wait(&status) > 0 && status == 0, "the child failed");
    return static_cast<char *>(memcpy(malloc(text.size() + 1), text.c_str(), text.size() + 1));
}
