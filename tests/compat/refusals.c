/* Linked with the library, in front of its way into the kernel.
 *   refusals each      fails each memory system call in turn, alone and then with all that follow it
 *   refusals commit    prints the MiB that are still charged after 64 have been freed and trimmed
 * OVERCOMMIT_FILE stands in for the setting of the system, and PRETEND_SECURE for set-uid. */
#include "tests/correct/check.h"

#include "libmcheck/rt/os/kernel.h"

#include <errno.h>
#include <malloc.h>
#include <mcheck.h>
#include <sys/auxv.h>

enum { BLOCKS = 12, NOTHING_REFUSED = 9 };

long __real_kernel_call(long number, long a, long b, long c, long d, long e, long f);
unsigned long __real_getauxval(unsigned long type);

static long calls;
static bool refused, relenting;

static bool is_refused(void)
{
    const char *first = getenv("REFUSE");
    if (!first || relenting)
        return false;
    calls++;
    bool refuse = calls == labs(atol(first)) || (refused && *first == '-');
    refused |= refuse;
    return refuse;
}

long __wrap_kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    bool on_memory = number == SYS_mmap || number == SYS_munmap || number == SYS_mprotect ||
                     number == SYS_mremap || number == SYS_madvise;
    if (on_memory && is_refused())
        return -ENOMEM;
    if (number == SYS_openat && getenv("OVERCOMMIT_FILE") && strstr((char *)b, "overcommit_memory"))
        b = (long)getenv("OVERCOMMIT_FILE");
    return __real_kernel_call(number, a, b, c, d, e, f);
}

unsigned long __wrap_getauxval(unsigned long type)
{
    return type == AT_SECURE && getenv("PRETEND_SECURE") ? 1 : __real_getauxval(type);
}

static void *work(void *unused)
{
    static const size_t sizes[] = {24, 3000, 70000, 500000, 3 << 20, 100};
    char *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        size_t size = sizes[i % 6];
        errno = 0;
        char *block = blocks[i] = i < 6 ? calloc(1, size) : memalign((size_t)1 << 2 * i, size);
        CHECK(block || (refused && errno == ENOMEM), "no block, with errno %d", errno);
        if (!block)
            continue;
        CHECK(i >= 6 || (block[0] == 0 && block[size - 1] == 0), "calloc gave old bytes");
        block[0] = block[size - 1] = 1;
        char *grown = realloc(block, 3 * size);
        CHECK(grown || (refused && errno == ENOMEM), "no larger block, with errno %d", errno);
        blocks[i] = grown ? grown : block;
        CHECK(blocks[i][0] == 1 && blocks[i][size - 1] == 1, "realloc lost the contents");
    }
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    malloc_trim(0);
    return NULL;
}

static int work_and_verify(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_join(thread, NULL);
    bool was_refused = refused;
    relenting = true;
    refused = false;
    mcheck_check_all();
    work(NULL);
    mcheck_check_all();
    return was_refused ? 0 : NOTHING_REFUSED;
}

static void refuse_each(char *program)
{
    for (int nth = 1;; nth = nth > 0 ? -nth : 1 - nth) {
        char text[16];
        snprintf(text, sizeof text, "%d", nth);
        pid_t child = fork();
        if (child == 0)
            _exit(setenv("REFUSE", text, 1) || execl(program, program, "work", NULL));
        int status = status_of(child);
        if (WEXITSTATUS(status) == NOTHING_REFUSED) {
            printf("%d\n", abs(nth) - 1);
            return;
        }
        CHECK(status == 0, "status %#x with REFUSE=%d", status, nth);
    }
}

static void print_charge(void)
{
    static void *blocks[1024];
    for (int i = 0; i < 1024; i++)
        blocks[i] = malloc(60000);
    for (int i = 0; i < 1024; i++)
        free(blocks[i]);
    malloc_trim(1 << 20);
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %*d %*d %*d %*d %ld", &pages) == 1, "cannot read statm");
    printf("%ld\n", pages * getpagesize() >> 20);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "work") == 0)
        return work_and_verify();
    if (strcmp(argv[1], "each") == 0)
        refuse_each(argv[0]);
    else
        print_charge();
    return 0;
}
