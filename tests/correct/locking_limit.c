/* A small program locks all its memory within an ordinary user's 8 MiB, and goes on allocating. */
#include "tests/correct/check.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { LIMIT = 8 << 20, NOBODY = 65534 };
static int allocates_first, flags = MCL_CURRENT | MCL_FUTURE;

/* The kernel refuses to invalidate a locked page. */
static int is_locked(void *address)
{
    return msync((void *)((uintptr_t)address & -getpagesize()), 1, MS_INVALIDATE) != 0 && errno == EBUSY;
}

static void lock_and_allocate(void)
{
    char *early = allocates_first ? malloc(10) : NULL;
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT, LIMIT}) || (getuid() == 0 && setuid(NOBODY))) {
        fputs("skipped: cannot have that limit\n", stderr);
        _exit(0);
    }
    CHECK(!mlockall(flags), "mlockall failed");
    CHECK(!(flags & MCL_CURRENT) || (is_locked(&early) && (!early || is_locked(early))),
          "present memory is not locked");
    for (int i = 0; i < 10000; i++) {
        char *block = malloc(i == 5000 ? 300000 : 100);
        CHECK(block && (!(flags & MCL_CURRENT) || is_locked(block)), "block %d is %s", i,
              block ? "not locked" : "refused");
    }
    _exit(0);
}

int main(void)
{
    for (allocates_first = 0; allocates_first < 2; allocates_first++)
        CHECK(status_of_calling(lock_and_allocate) == 0, "locking %s the first malloc",
              allocates_first ? "after" : "before");
    flags = MCL_FUTURE;
    CHECK(status_of_calling(lock_and_allocate) == 0, "locking only future memory");
    return 0;
}
