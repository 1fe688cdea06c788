/* With all memory locked, reservations do not become resident, malloc works and calloc still gives zeroes. */
#include "tests/correct/check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static void locked_work(void)
{
    void *probe = mmap(NULL, 1 << 30, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mlock2(probe, 1 << 30, MLOCK_ONFAULT)) {
        fputs("skipped: may not lock memory\n", stderr);
        _exit(0);
    }
    munmap(probe, 1 << 30);
    free(malloc(300000));
    CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE), "mlockall failed");
    for (int round = 0; round < 3; round++)
        for (size_t n = 64; n <= 4 << 20; n *= 4) {
            char *p[4];
            for (int i = 0; i < 4; i++) {
                CHECK((p[i] = calloc(1, n)), "calloc(%zu) failed with memory locked", n);
                CHECK(!p[i][0] && !memcmp(p[i], p[i] + 1, n - 1), "calloc(%zu) returned old data", n);
                memset(p[i], 0xee, n);
            }
            for (int i = 0; i < 4; i++)
                free(p[i]);
        }
}

int main(void)
{
    int status, limit = at_debug_level() ? DEBUG_LEVEL_MIB : 256;
    char path[40];
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        locked_work();
        _exit(0);
    }
    CHECK(pid > 0, "fork failed");
    snprintf(path, sizeof path, "/proc/%d/statm", pid);
    while (waitpid(pid, &status, WNOHANG) == 0) { /* one call could pin gigabytes, so watch from outside */
        long pages = 0;
        FILE *f = fopen(path, "r");
        CHECK(f && fscanf(f, "%*d %ld", &pages) == 1 && !fclose(f), "cannot read statm");
        if (pages * getpagesize() >> 20 > limit) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, 0);
            CHECK(0, "over %d MiB resident with at most 16 MiB live", limit);
        }
        usleep(1000);
    }
    CHECK(status == 0, "child ended with status %#x", status);
    return 0;
}
