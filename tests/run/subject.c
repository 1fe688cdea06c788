/* Misuses the heap, or prepares to hide that it does, as each argument says in turn.  A comment in the
 * form "line: NAME" marks a line that a report must name. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

extern char **environ;
static char **rest;
static size_t size = 13;
static void *volatile escaped;

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(99);
    }
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-core.NullDereference)

static void free_twice(void)
{
    char *volatile block = malloc(size); /* line: allocation */
    free(block);                         /* line: first-free */
    free(block);                         /* line: second-free */
}

static void free_two_twice(void)
{
    char *volatile one = malloc(size);
    char *volatile other = malloc(size);
    free(one);
    free(other);
    free(one);
    free(other);
}

static void free_twice_often(void)
{
    for (int i = 0; i < 10000; i++)
        free_twice();
}

static void overflow(void)
{
    volatile char *block = malloc(size);
    block[size] = '\0'; /* line: overflow */
    free((char *)block);
}

static void underflow(void)
{
    volatile char *block = malloc(size);
    block[-1] = '\0'; /* line: underflow */
    free((char *)block);
}

static void write_after_free(void)
{
    volatile char *volatile block = malloc(size);
    free((char *)block);
    block[0] = '\0'; /* line: write-after-free */
}

static void overflow_once(void)
{
    if (open("overflowed", O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0)
        overflow();
}

/* Stands no odd addresses, as a program that tags its pointers. */
static void overflow_tagged(void)
{
    volatile char *block = malloc(size);
    if ((size_t)block % sizeof(void *) != 0)
        abort();
    for (size_t i = 0; i < size + sizeof(void *); i++)
        block[i] = 'x'; /* line: overflow-tagged */
    free((char *)block);
}

static void leak(void)
{
    for (int i = 0; i < 100; i++)
        escaped = malloc(size); /* line: leak */
    escaped = NULL;
}

static void mishandle_failures(void)
{
    char *checked = malloc(size);
    if (!checked)
        exit(1);
    volatile char *unchecked = malloc(size); /* line: unchecked */
    *unchecked = 1;                          /* line: null-write */
    char *asserted = malloc(size);           /* line: asserted */
    if (!asserted)
        abort();
    char *awaited = malloc(size); /* line: awaited */
    if (!awaited)
        pause();
    free(awaited);
    free(asserted);
    free((char *)unchecked);
    free(checked);
}

static void leak_on_failure(void)
{
    for (int i = 0; i < 100; i++)
        escaped = realloc(i == 0 ? NULL : escaped, size);
    void *grown = realloc(escaped, 2 * size); /* line: lost-on-failure */
    escaped = NULL;
    free(grown);
}

// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-core.NullDereference)

static void set_size(void)
{
    size = strtoul(*rest++, NULL, 10);
}

static void await_input(void)
{
    if (getchar() != 'y')
        exit(0);
}

static void close_descriptors(void)
{
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
}

static void forbid_descriptors(void)
{
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0, "setrlimit");
}

static void forbid_writes(void)
{
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0, "setrlimit");
}

static void change_folder(void)
{
    require(chdir("/") == 0, "chdir");
}

static void change_user(void)
{
    require(setgid(NOBODY) == 0 && setuid(NOBODY) == 0, "setuid");
}

static void change_root(void)
{
    require(chroot(".") == 0, "chroot");
}

/* Goes on only when the first process has gone. */
static void become_daemon(void)
{
    int ends[2];
    char byte;
    require(pipe(ends) == 0 && daemon(1, 0) == 0, "daemon");
    close(ends[1]);
    require(read(ends[0], &byte, 1) == 0, "read");
}

static void fork_and_wait(void)
{
    if (fork() > 0)
        exit(wait(NULL) < 0);
}

static void wipe_environment(void)
{
    clearenv();
}

/* The next argument is a program, which is started in every way that libc offers. */
static void launch(void)
{
    enum { WAYS = 7 };
    char *path = *rest++, *words[] = {path, NULL};
    for (int way = 0; way < WAYS; way++) {
        if (fork() == 0)
            _exit(way == 0   ? execl(path, path, NULL)
                  : way == 1 ? execlp(path, path, NULL)
                  : way == 2 ? execle(path, path, NULL, environ)
                  : way == 3 ? execv(path, words)
                  : way == 4 ? execvp(path, words)
                  : way == 5 ? execve(path, words, environ)
                             : fexecve(open(path, O_RDONLY), words, environ));
    }
    require(posix_spawn(NULL, path, NULL, NULL, words, environ) == 0, "posix_spawn");
    require(posix_spawnp(NULL, path, NULL, NULL, words, environ) == 0, "posix_spawnp");
    for (int status; wait(&status) > 0;)
        require(status == 0, path);
}

static void use_shell(void)
{
    require(system("true") == 0, "system");
}

static void ignore_termination(void)
{
    signal(SIGTERM, SIG_IGN);
}

static void announce_and_wait(void)
{
    require(close(creat("waiting", 0600)) == 0, "creat");
    pause();
}

static const struct step {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"double-free", free_twice},
    {"two-double-frees", free_two_twice},
    {"many-double-frees", free_twice_often},
    {"overflow", overflow},
    {"underflow", underflow},
    {"write-after-free", write_after_free},
    {"overflow-once", overflow_once},
    {"overflow-tagged", overflow_tagged},
    {"leak", leak},
    {"mishandle-failures", mishandle_failures},
    {"leak-on-failure", leak_on_failure},
    {"size", set_size},
    {"if-told", await_input},
    {"close-descriptors", close_descriptors},
    {"forbid-descriptors", forbid_descriptors},
    {"forbid-writes", forbid_writes},
    {"change-folder", change_folder},
    {"change-user", change_user},
    {"change-root", change_root},
    {"daemon", become_daemon},
    {"fork", fork_and_wait},
    {"wipe-environment", wipe_environment},
    {"launch", launch},
    {"system", use_shell},
    {"ignore-termination", ignore_termination},
    {"wait", announce_and_wait},
};

int main(int argc, char **argv)
{
    for (rest = argv + (argc > 0); *rest && strcmp(*rest, "--") != 0;) {
        const char *name = *rest++;
        const struct step *step = steps;
        while (step < steps + sizeof steps / sizeof *steps && strcmp(step->name, name) != 0)
            step++;
        require(step < steps + sizeof steps / sizeof *steps, name);
        step->take();
    }
    return 0;
}
