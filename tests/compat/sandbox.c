/* The heap works under a seccomp filter that traps what neither glibc's malloc nor any threaded program
 * needs. */
#include "tests/correct/check.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define ALLOW(name) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void complain(int number, siginfo_t *info, void *context)
{
    CHECK(0, "system call %d is outside the sandbox", info->si_syscall);
}

int main(int count, char **words)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(munmap),
        ALLOW(mremap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(getrandom),
        ALLOW(getpid),
        ALLOW(gettid),
        ALLOW(clock_gettime),
        ALLOW(rt_sigprocmask),
        ALLOW(write),
        ALLOW(exit_group),
        /* Like glibc, the heap asks /proc about overcommit when it first shrinks. */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        /* The guard level also asks for its limit on address space.  An argument has that refused gently. */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prlimit64, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, count > 1 ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = complain, .sa_flags = SA_SIGINFO}, NULL);
    free(malloc(64 << 20)); /* has a mapping of its own, so every heap is made inside the sandbox */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
        fputs("skipped: no seccomp\n", stderr);
        return 0;
    }
    for (int round = 0; round < 200; round++)
        exercise_heap();
    return 0;
}
