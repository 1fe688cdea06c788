#include "libmcheck/rt/os/tasks.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/scan.h"
#include "libmcheck/rt/text/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { PATH_SIZE = 64, LINE_SIZE = 256, LISTING_SIZE = 4096 };

size_t tasks_count(void)
{
    enum { OWN_LINKS = 2 }; /* a folder has these, and one for each folder in it */
    struct stat status;
    if (KERNEL(newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) != 0)
        return 0;
    return excess_over(status.st_nlink, OWN_LINKS);
}

bool tasks_each(int process, bool (*visit)(void *context, int thread), void *context)
{
    char buffer[PATH_SIZE];
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    struct text path = TEXT_IN(buffer);
    text_format(&path, "/proc/%d/task", process);
    int folder = os_open(text_string(&path), O_RDONLY | O_DIRECTORY, 0);
    if (folder < 0)
        return false;
    bool going = true;
    for (long length; going && (length = KERNEL(getdents64, folder, listing, sizeof listing)) != 0;) {
        going = length > 0;
        for (long offset = 0; going && offset < length;) {
            const struct dirent64 *entry = (const void *)(listing + offset);
            const char *name = entry->d_name;
            int thread = (int)scan_number(&name, DECIMAL);
            going = thread == 0 || visit(context, thread);
            offset += entry->d_reclen;
        }
    }
    os_close(folder);
    return going;
}

static long read_task_file(int process, int thread, const char *name, char line[LINE_SIZE])
{
    char buffer[PATH_SIZE];
    struct text path = TEXT_IN(buffer);
    text_format(&path, "/proc/%d/task/%d/%s", process, thread, name);
    return os_read_file(text_string(&path), line, LINE_SIZE);
}

/* The line is "ID (NAME) STATE", five numbers and the flags.  The name may hold anything. */
enum task_state task_state(int process, int thread)
{
    enum { FIELDS_BEFORE_FLAGS = 6, FLAG_IO_WORKER = 0x10 };
    char line[LINE_SIZE];
    long length = read_task_file(process, thread, "stat", line);
    if (length < 0)
        return length == -ENOENT || length == -ESRCH ? TASK_GONE : TASK_BUSY;
    while (length > 0 && line[length - 1] != ')')
        length--;
    if (length == 0)
        return TASK_GONE;
    const char *next = line + length + 1;
    char state = *next;
    for (int spaces = 0; *next != '\0' && spaces < FIELDS_BEFORE_FLAGS; next++)
        spaces += *next == ' ';
    if (state == 'Z' || state == 'X' || scan_number(&next, DECIMAL) & FLAG_IO_WORKER)
        return TASK_GONE;
    return state == 'S' ? TASK_ASLEEP : TASK_BUSY;
}

static uint64_t scan_prefixed(const char **text)
{
    scan_number(text, DECIMAL); /* the "0x" */
    return scan_number(text, HEXADECIMAL);
}

/* The line is the number, the arguments and the two registers; or starts with "running" or "-1". */
struct system_call task_system_call(int process, int thread)
{
    char line[LINE_SIZE];
    const char *next = line;
    struct system_call call = {0};
    if (read_task_file(process, thread, "syscall", line) <= 0 || line[0] < '0' || line[0] > '9')
        return call;
    call.number = scan_number(&next, DECIMAL);
    for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        call.arguments[i] = scan_prefixed(&next);
    call.stack_pointer = scan_prefixed(&next);
    call.next_instruction = scan_prefixed(&next);
    return call;
}

void task_sleep_on(uint32_t *word, uint32_t value, unsigned seconds)
{
    struct timespec limit = {.tv_sec = seconds};
    KERNEL(futex, word, FUTEX_WAIT, value, seconds > 0 ? &limit : NULL);
}

void task_wake_all(uint32_t *word)
{
    KERNEL(futex, word, FUTEX_WAKE, INT_MAX);
}

int task_start_helper(int (*function)(void *), void *argument, void *stack_top, uint32_t *alive)
{
    int saved = errno;
    int helper =
        clone(function, stack_top, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED | CLONE_CHILD_CLEARTID,
              argument, NULL, NULL, alive);
    errno = saved;
    return helper;
}

void task_await_helper(int helper)
{
    while (KERNEL(wait4, helper, NULL, __WALL, NULL) == -EINTR)
        continue;
}

/* No core, because a seccomp filter may kill the helper for calling ptrace. */
bool task_become_helper(int parent)
{
    KERNEL(prlimit64, 0, RLIMIT_CORE, &(struct rlimit){0}, NULL);
    KERNEL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    return KERNEL(getppid, 0) == parent;
}

bool task_tracing_needs_permission(void)
{
    char scope[4];
    return os_read_file("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) > 0 && scope[0] == '1';
}

void task_allow_tracer(int helper)
{
    KERNEL(prctl, PR_SET_PTRACER, helper);
}

bool task_seize(int thread)
{
    if (KERNEL(ptrace, PTRACE_SEIZE, thread, 0, 0) != 0)
        return false;
    KERNEL(ptrace, PTRACE_INTERRUPT, thread, 0, 0);
    return true;
}

bool task_has_stopped(int thread, int *signal)
{
    enum { EVENT_SHIFT = 16 };
    int status = 0;
    if (KERNEL(wait4, thread, &status, __WALL | WNOHANG, NULL) <= 0 || !WIFSTOPPED(status))
        return false;
    *signal = status >> EVENT_SHIFT == 0 ? WSTOPSIG(status) : 0;
    return true;
}

void task_release(int thread, int signal)
{
    KERNEL(ptrace, PTRACE_DETACH, thread, 0, signal);
}

bool task_setxid_action(const struct kernel_action *action, struct kernel_action *previous)
{
    return KERNEL(rt_sigaction, SETXID_SIGNAL, action, previous, sizeof action->mask) == 0;
}

bool task_send_setxid(int process, int thread)
{
    siginfo_t info = {.si_signo = SETXID_SIGNAL, .si_code = SI_QUEUE};
    info.si_pid = process;
    return KERNEL(rt_tgsigqueueinfo, process, thread, SETXID_SIGNAL, &info) == 0;
}
