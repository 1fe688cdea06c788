/* Under a 1 GiB address-space limit, set before start or later, allocation works, fails cleanly and recovers.
 */
#include "tests/correct/check.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void *use_heap(void *when)
{
    static void *p[5000];
    for (int i = 0; i < 5000; i++)
        CHECK((p[i] = malloc((size_t)16 << i % 11)), "small malloc failed, limit set %s", (char *)when);
    for (int i = 0; i < 5000; i++)
        free(p[i]);
    return NULL;
}

static void live_within_limit(char *when)
{
    void *big[64];
    int n = 0;
    pthread_t t;
    use_heap(when);
    CHECK(!pthread_create(&t, NULL, use_heap, when) && !pthread_join(t, NULL), "no thread, limit set %s",
          when);
    for (errno = 0; n < 33 && (big[n] = malloc(32 << 20)); errno = 0)
        n++;
    CHECK(n >= 8, "only %d MiB available, limit set %s", n * 32, when);
    CHECK(n == 33 || errno == ENOMEM, "errno is %d on exhaustion, limit set %s", errno, when);
    while (n)
        free(big[--n]);
    CHECK((big[0] = malloc(128 << 20)), "no recovery after freeing, limit set %s", when);
    free(big[0]);
    use_heap(when);
}

/* What freed blocks had is the program's to map, whether they were freed before the limit or after. */
static void map_what_was_freed(void)
{
    enum { MIB = 1 << 20 };
    void *volatile block = malloc(200 * MIB);
    unsigned long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%lu", &pages) == 1, "cannot read the size");
    rlim_t bytes = pages * (rlim_t)getpagesize() + 100 * MIB;
    free(block);
    CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), "cannot set the limit");
    for (int round = 0; round < 2; round++) {
        void *own = mmap(NULL, 200 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(own != MAP_FAILED && munmap(own, 200 * MIB) == 0, "no room in round %d", round);
        free(block = malloc(200 * MIB));
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        live_within_limit("before start");
        return 0;
    }
    struct rlimit limit = {1 << 30, 1 << 30};
    int status;
    free(malloc(1));
    CHECK(status_of_calling(map_what_was_freed) == 0, "a freed block's addresses were kept");
    pid_t pid = fork();
    if (pid == 0) {
        setrlimit(RLIMIT_AS, &limit);
        execl("/proc/self/exe", argv[0], "again", NULL);
        _exit(2);
    }
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && !setrlimit(RLIMIT_AS, &limit), "setup failed");
    if (status)
        fprintf(stderr, "status %#x, limit set before start\n", status);
    live_within_limit("while running");
    return status != 0;
}
