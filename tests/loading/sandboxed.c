/* Opens a plugin by a relative path, changes folder, and forbids the system calls that would name modules or
 * start an unwinder.  Only then does it allocate, and free twice through the plugin. */
#include "tests/correct/check.h"

#ifdef PLUGIN
void free_twice(void)
{
    void *block = malloc(9);
    free(block);
    free(block);
}
#else
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

int main(void)
{
    void (*free_twice)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW), "free_twice");
    CHECK(free_twice && chdir("/") == 0, "no plugin");
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  ALLOW(mmap),
                                  ALLOW(munmap),
                                  ALLOW(mremap),
                                  ALLOW(mprotect),
                                  ALLOW(madvise),
                                  ALLOW(futex),
                                  ALLOW(getpid),
                                  ALLOW(gettid),
                                  ALLOW(clock_gettime),
                                  ALLOW(rt_sigprocmask),
                                  ALLOW(getcpu),
                                  ALLOW(write),
                                  ALLOW(openat),
                                  ALLOW(read),
                                  ALLOW(close),
                                  ALLOW(prlimit64),
                                  ALLOW(exit_group),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        return 77;
    free_twice();
    return 0;
}
#endif
