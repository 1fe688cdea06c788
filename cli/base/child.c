#include "cli/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_CANNOT_START = 125, STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

#define EXEC_ERROR g_quark_from_static_string("heapward-exec")

/* What we were started with, which each child gets back. */
static struct {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors;
} inherited;

static int signal_source = -1;

bool children_prepare(GError **error)
{
    static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGABRT, SIGWINCH};
    if (signal_source >= 0)
        return true;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(relayed); i++) {
        struct sigaction action;
        if (sigaction(relayed[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, relayed[i]);
    }
    signal_source = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signal_source < 0)
        return fail_errno(error, "cannot watch for signals");
    /* If one report goes to a closed pipe, the others must still be written. */
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    /* We need many descriptors, since every module that is read for symbols stays open. */
    getrlimit(RLIMIT_NOFILE, &inherited.descriptors);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){inherited.descriptors.rlim_max, inherited.descriptors.rlim_max});
    return true;
}

static void move_to_background(void)
{
    setpgid(0, 0);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    struct rlimit core;
    if (getrlimit(RLIMIT_CORE, &core) == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, core.rlim_max});
}

/* Over `channel` the parent says when to go on, and the child sends errno if it could not. */
static _Noreturn void become_program(const struct child_setup *setup, int channel)
{
    /* We cannot pass on a SIGKILL, so the kernel does. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char go;
    if (read(channel, &go, sizeof go) != sizeof go)
        _exit(STATUS_CANNOT_START);
    dup2(setup->input, STDIN_FILENO);
    if (setup->background)
        move_to_background();
    setrlimit(RLIMIT_NOFILE, &inherited.descriptors);
    sigaction(SIGCHLD, &inherited.on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    execvpe(setup->argv[0], setup->argv, setup->environment);
    int number = errno;
    send(channel, &number, sizeof number, MSG_NOSIGNAL);
    _exit(STATUS_CANNOT_EXECUTE);
}

static bool release_child(const struct child_setup *setup, pid_t child, int channel, GError **error)
{
    if (child < 0)
        return fail_errno(error, "cannot start a process");
    if (setup->before_exec && !setup->before_exec(child, setup->context, error))
        return false;
    int number;
    if (send(channel, "", 1, MSG_NOSIGNAL) != 1 || read(channel, &number, sizeof number) != sizeof number)
        return true;
    g_set_error(error, EXEC_ERROR, number, "cannot run '%s': %s", setup->argv[0], g_strerror(number));
    return false;
}

pid_t child_start(const struct child_setup *setup, GError **error)
{
    int channel[2];
    if (!children_prepare(error))
        return -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0) {
        fail_errno(error, "cannot start a process");
        return -1;
    }
    pid_t child = fork();
    if (child == 0) {
        close(channel[0]);
        become_program(setup, channel[1]);
    }
    close(channel[1]);
    bool started = release_child(setup, child, channel[0], error);
    close(channel[0]);
    if (!started && child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return started ? child : -1;
}

int child_failure_status(const GError *error)
{
    if (error->domain != EXEC_ERROR)
        return STATUS_CANNOT_START;
    return error->code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

static bool was_sent_only_to_us(const struct signalfd_siginfo *info)
{
    /* The terminal signals the whole group, except that its hang-up goes to the session's leader.  A
     * SIGALRM from the kernel is of a timer that we inherited, and the child did not. */
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
    return true;
}

static int milliseconds_until(gint64 deadline)
{
    gint64 left = deadline - g_get_monotonic_time();
    return left <= 0 ? 0 : (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, G_MAXINT);
}

struct child_event child_next_event(int descriptor, gint64 deadline)
{
    for (;;) {
        /* Signals come first, so that one sent to the whole group is seen before the deaths it causes. */
        struct signalfd_siginfo info;
        while (read(signal_source, &info, sizeof info) == sizeof info)
            if (info.ssi_signo != SIGCHLD)
                return (struct child_event){EVENT_SIGNAL, .pid = (pid_t)info.ssi_pid,
                                            .signal = (int)info.ssi_signo,
                                            .ours_alone = was_sent_only_to_us(&info)};
        int status;
        pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
        if (pid != 0)
            return pid > 0 ? (struct child_event){EVENT_PROCESS, .pid = pid, .wait_status = status}
                           : (struct child_event){.type = EVENT_NO_CHILDREN};
        int timeout = milliseconds_until(deadline);
        if (timeout == 0)
            return (struct child_event){.type = EVENT_DEADLINE};
        struct pollfd sources[] = {{signal_source, POLLIN, 0}, {descriptor, POLLIN, 0}};
        if (poll(sources, G_N_ELEMENTS(sources), timeout) > 0 && sources[1].revents)
            return (struct child_event){.type = EVENT_READABLE};
    }
}

void child_relay(pid_t child, const struct child_event *event)
{
    /* A signal from the child is not sent back: it went to the whole group, or was meant for the parent. */
    if (event->ours_alone && event->pid != child)
        kill(child, event->signal);
}

bool signal_asks_to_stop(int signal)
{
    return signal != SIGUSR1 && signal != SIGUSR2 && signal != SIGWINCH;
}

const char *signal_name(int signal)
{
    const char *short_name = sigabbrev_np(signal);
    g_autofree char *name =
        short_name ? g_strconcat("SIG", short_name, NULL) : g_strdup_printf("signal %d", signal);
    return g_intern_string(name);
}

int child_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
