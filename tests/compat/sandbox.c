/* The heap works under a seccomp filter that kills for any call but those in libmcheck(7) and the program's
 * own.  The filter comes before the first malloc.
 *
 * usage: sandbox [SCENE]; the scene "list" prints the manual's calls. */
#include "tests/correct/check.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

/* clang-format off */
#define ALWAYS(X) \
    X(mmap) X(munmap) X(mremap) X(mprotect) X(madvise) X(futex) X(getpid) X(gettid) X(clock_gettime) X(rt_sigprocmask)
#define WITH_THREADS(X) X(getcpu) X(tgkill)
#define FOR_A_REPORT(X) X(write)
#define MAY_FAIL(X) X(openat) X(prlimit64)
#define AFTER_MLOCKALL(X) X(mlock) X(mlock2) X(munlock)

/* clang-format on */

#define ALLOW(name) add_rule(SYS_##name, SECCOMP_RET_ALLOW);
#define REFUSE(name) add_rule(SYS_##name, SECCOMP_RET_ERRNO | ENOSYS);
#define PRINT(name) puts(#name);

static struct sock_filter rules[100] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
static unsigned short rule_count = 1;

static void add_rule(unsigned call, unsigned action)
{
    rules[rule_count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
    rules[rule_count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
}

static void enter_sandbox(void)
{
    ALWAYS(ALLOW);
    MAY_FAIL(REFUSE);
    ALLOW(exit_group);
    rules[rule_count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){rule_count, rules})) {
        fputs("skipped: no seccomp\n", stderr);
        exit(0);
    }
}

static void *use_heap(void *rounds)
{
    for (uintptr_t round = 0; round < (uintptr_t)rounds; round++)
        exercise_heap();
    return NULL;
}

static void alone(void)
{
    enter_sandbox();
    use_heap((void *)200);
    char *growing = NULL;
    for (size_t size = 1; size <= 128 << 20; size *= 2)
        CHECK(growing = realloc(growing, size), "no memory");
    free(growing);
    free(aligned_alloc(1 << 20, 1 << 20));
    CHECK(!malloc((size_t)1 << 46), "too much memory");
    malloc_trim(0);
    CHECK(mallinfo2().arena < 1 << 30, "too large a heap");
}

static void allow_threads(void)
{
    WITH_THREADS(ALLOW);
    ALLOW(clone);
    ALLOW(set_robust_list);
    ALLOW(rseq);
    ALLOW(rt_sigaction);
    ALLOW(exit);
    REFUSE(clone3);
}

static void threads(void)
{
    allow_threads();
    enter_sandbox();
    pthread_t started[40];
    for (int i = 0; i < 40; i++)
        started[i] = start_thread(use_heap, (void *)3);
    for (int i = 0; i < 40; i++)
        pthread_join(started[i], NULL);
}

static void *enter_and_end(void *unused)
{
    enter_sandbox();
    return use_heap((void *)3);
}

/* The thread started outside the sandbox, and so may have been given a signal stack. */
static void thread_ends(void)
{
    allow_threads();
    pthread_join(start_thread(enter_and_end, NULL), NULL);
}

/* With no filter, for a count of the calls. */
static void many_threads(void)
{
    for (int i = 0; i < 100; i++)
        pthread_join(start_thread(use_heap, NULL), NULL);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    alarms++;
}

static void handlers(void)
{
    signal(SIGALRM, count_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    ALLOW(rt_sigreturn);
    enter_sandbox();
    while (alarms < 100)
        exercise_heap();
}

static void use_heap_a_little(void)
{
    use_heap((void *)3);
}

static void forks(void)
{
    ALLOW(clone);
    ALLOW(set_robust_list);
    ALLOW(wait4);
    enter_sandbox();
    use_heap_a_little();
    CHECK(status_of_calling(use_heap_a_little) == 0, "the child died");
}

static void locked(void)
{
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return;
    AFTER_MLOCKALL(ALLOW);
    enter_sandbox();
    for (size_t size = 16; size <= 4 << 20; size *= 2)
        free(malloc(size));
    malloc_trim(0);
}

static void report(void)
{
    FOR_A_REPORT(ALLOW);
    ALLOW(tgkill) /* for abort */
    enter_sandbox();
    char *block = malloc(10);
    free(block);
    free(block); /* NOLINT(clang-analyzer-unix.Malloc): the finding */
}

static void list(void)
{
    ALWAYS(PRINT);
    WITH_THREADS(PRINT);
    FOR_A_REPORT(PRINT);
    MAY_FAIL(PRINT);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"alone", alone},       {"threads", threads}, {"thread_ends", thread_ends},
                  {"handlers", handlers}, {"forks", forks},     {"locked", locked},
                  {"report", report},     {"list", list},       {"many_threads", many_threads}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(scenes[i].name, count > 1 ? words[1] : "alone") == 0)
            return scenes[i].play(), 0;
    return 2;
}
