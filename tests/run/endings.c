/* Ways for a process to end.  Each argument names a step, and the steps are taken in order.  After "fork" or
 * "thread", the rest are taken by a child whose end the parent hides, or by a new thread. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char **rest;
static int *volatile nowhere;
static volatile int zero;
static void *volatile latest;

static void *take_steps(void *unused);

static void write_to_null(void)
{
    *nowhere = 1; /* line: null-write */
}

static void call_null(void)
{
    ((void (*)(void))nowhere)(); /* line: null-call */
}

static void call_abort(void)
{
    abort(); /* line: abort */
}

static void read_past_file(void)
{
    zero = *(int *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0); /* line: bus */
}

static void trap(void)
{
    __builtin_trap(); /* line: trap */
}

static void raise_next(void)
{
    raise(atoi(*rest++)); /* line: raise */
}

static void recurse(void)
{
    volatile unsigned char frame[256] = {0};
    if (!zero)
        recurse();
    zero = frame[0];
}

static void reset_and_raise(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void only_raise(int number)
{
    raise(number);
}

static void only_abort(int number)
{
    abort();
}

static void only_return(int number)
{
}

static void only_exit(int number)
{
    _exit(0);
}

/* The next argument says how the handler of the fatal signals behaves. */
static void handle(void)
{
    const char *how = *rest++;
    struct sigaction action = {.sa_handler = !strcmp(how, "reset")    ? reset_and_raise
                                             : !strcmp(how, "once")   ? only_raise
                                             : !strcmp(how, "abort")  ? only_abort
                                             : !strcmp(how, "return") ? only_return
                                                                      : only_exit,
                               .sa_flags = SA_ONSTACK | (!strcmp(how, "once") ? SA_RESETHAND : 0)};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    if (action.sa_handler != only_abort)
        sigaction(SIGABRT, &action, NULL);
}

static char *volatile stack_in_handler;

static void measure(int number)
{
    stack_in_handler = __builtin_frame_address(0);
}

/* A signal stack with room for one signal and little more, above a guard page. */
static void use_small_stack(void)
{
    enum { PAGE = 64 << 10, SPARE = 1536 };
    char *start =
        (char *)mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    mprotect(start - PAGE, PAGE, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = start, .ss_size = PAGE}, NULL);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = measure, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGURG);
    size_t size = (size_t)(start + PAGE - stack_in_handler) + SPARE;
    if (sigaltstack(&(stack_t){.ss_sp = start, .ss_size = size}, NULL) != 0)
        exit(2);
}

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

static void hide_child(void)
{
    if (fork() > 0)
        exit(wait(NULL) < 0);
}

static void go_on_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, take_steps, NULL);
    pthread_join(thread, NULL);
}

/* The next step is taken by a child of vfork, and the others by its parent. */
static void borrow_memory(void)
{
    char **resume = rest + 1;
    if (vfork() == 0)
        take_steps(NULL); /* NOLINT(clang-analyzer-unix.Vfork) */
    wait(NULL);
    rest = resume;
}

static void kill_child(void)
{
    pid_t child = fork();
    if (child == 0)
        for (;;)
            pause();
    kill(child, SIGKILL);
    waitid(P_PID, child, &(siginfo_t){0}, WEXITED);
}

static void use_shell(void)
{
    system(*rest++);
}

/* Children that start after this are in a new PID namespace. */
static void unshare_ids(void)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        exit(2);
}

/* The other steps are taken by a new program, whose end this one hides. */
static void spawn(void)
{
    rest[-1] = "endings";
    exit(posix_spawn(&(pid_t){0}, "/proc/self/exe", NULL, NULL, rest - 1, environ) != 0 || wait(NULL) < 0);
}

/* Waits for another process to take this step, with the arguments "r" or "w" and a FIFO. */
static void meet(void)
{
    const char *mode = *rest++;
    fclose(fopen(*rest++, mode));
}

static void leak(void)
{
    for (int i = 0; i < 100; i++)
        latest = malloc(300); /* line: leak */
}

static void leak_one(void)
{
    latest = malloc(5000);
    latest = NULL;
    memset(alloca(16 << 10), 0, 16 << 10);
    free(malloc(1));
}

static void write_after_free(void)
{
    free(latest = malloc(40));
    ((volatile char *)latest)[20] = 0x5c; /* NOLINT(clang-analyzer-unix.Malloc) */
}

/* The child loses the only pointer to a block that its parent frees, as optimised code does. */
static void drop_in_child(void)
{
    static void *volatile blocks[100];
    for (int i = 0; i < 100; i++)
        blocks[i] = malloc(77);
    pid_t child = fork();
    for (int i = 0; child == 0 && i < 100; i++)
        blocks[i] = NULL;
    if (child > 0)
        exit(wait(NULL) < 0);
}

static void *idle(void *unused)
{
    for (;;)
        pause();
}

static void start_idle_thread(void)
{
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
}

/* Spends nearly all its time in the allocator, until a timer's signal ends it. */
static void churn(void)
{
    static void *blocks[64];
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    for (unsigned i = 0;; i++) {
        free(blocks[i % 64]);
        blocks[i % 64] = malloc(i * 7919 % 300000);
    }
}

static void exit_on_alarm(void)
{
    signal(SIGALRM, only_exit);
}

/* SIGTERM is blocked except while the process waits for it. */
static void suspend(void)
{
    block_signals();
    kill(getpid(), SIGTERM);
    sigsuspend(&(sigset_t){0});
}

static void exit_at_once(void)
{
    _exit(0);
}

static void exit_in_iso_c(void)
{
    _Exit(0);
}

static void exit_quickly(void)
{
    quick_exit(0);
}

static void exit_behind_libc(void)
{
    syscall(SYS_exit_group, 0);
}

static void detach(void)
{
    if (daemon(1, 1) != 0)
        exit(2);
}

static void execute(void)
{
    execlp("true", "true", NULL);
}

static const struct step {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"null-write", write_to_null},
    {"null-call", call_null},
    {"abort", call_abort},
    {"bus", read_past_file},
    {"trap", trap},
    {"raise", raise_next},
    {"recurse", recurse},
    {"handle", handle},
    {"small-stack", use_small_stack},
    {"block", block_signals},
    {"fork", hide_child},
    {"thread", go_on_in_thread},
    {"vfork", borrow_memory},
    {"kill-child", kill_child},
    {"system", use_shell},
    {"unshare", unshare_ids},
    {"spawn", spawn},
    {"meet", meet},
    {"leak", leak},
    {"leak-one", leak_one},
    {"write-after-free", write_after_free},
    {"drop-in-child", drop_in_child},
    {"idle-thread", start_idle_thread},
    {"churn", churn},
    {"exit-on-alarm", exit_on_alarm},
    {"suspend", suspend},
    {"_exit", exit_at_once},
    {"_Exit", exit_in_iso_c},
    {"quick_exit", exit_quickly},
    {"raw-exit", exit_behind_libc},
    {"daemon", detach},
    {"exec", execute},
};

static void *take_steps(void *unused)
{
    while (*rest) {
        const char *name = *rest++;
        const struct step *step = steps;
        while (strcmp(step->name, name) != 0)
            if (++step == steps + sizeof steps / sizeof *steps)
                exit(2);
        step->take();
    }
    return NULL;
}

int main(int count, char **words)
{
    rest = words + 1;
    take_steps(NULL);
    return 0;
}
