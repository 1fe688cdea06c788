/* Calls that are sound though they look wrong, and wrong ones that are easily missed.  usage: scenes NAME */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <locale.h>
#include <net/if.h>
#include <poll.h>
#include <printf.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

/* NOLINTBEGIN: the misuse is the point */

#ifdef FIRST_MEMCPY
__asm__(".symver memcpy, memcpy@GLIBC_2.2.5");
#endif

static char spare[16384];

static char *unterminated(void)
{
    return memcpy(malloc(3), "abc", 3);
}

static void *freed(size_t size)
{
    void *block = calloc(1, size);
    free(block);
    return block;
}

static int file_of(size_t size)
{
    int descriptor = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert(pwrite(descriptor, spare, size, 0) == (ssize_t)size);
    return descriptor;
}

static int pipe_of(size_t size)
{
    int ends[2];
    assert(pipe(ends) == 0 && write(ends[1], spare, size) == (ssize_t)size);
    return ends[0];
}

static void short_reads(void)
{
    int ends[2];
    assert(read(file_of(32), malloc(32), 9000) == 32 && read(pipe_of(32), malloc(32), 9000) == 32);
    assert(fread(malloc(32), 1, 99, fdopen(file_of(32), "r")) == 32);
    assert(read(file_of(0), malloc(0), 9000) == 0 && read(-1, malloc(32), 9000) == -1 && errno == EBADF);
    assert(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    assert(write(ends[1], spare, 32) == 32 && write(ends[1], spare, 32) == 32);
    assert(recv(ends[0], malloc(32), 9000, 0) == 32 && recv(ends[0], malloc(16), 16, MSG_TRUNC) == 32);
}

static void wild_pointers(void)
{
    void *wild = (void *)8;
    assert(open(wild, O_RDONLY) == -1 && errno == EFAULT && !fopen(wild, "r") && errno == EFAULT);
    assert(writev(file_of(0), wild, 1) == -1 && errno == EFAULT && read(file_of(8), wild, 8) == -1);
    assert(sendmsg(0, wild, 0) == -1 && getsockname(0, (void *)spare, wild) == -1);
    assert(waitpid(-1, wild, WNOHANG) == -1 && errno == ECHILD);
    /* The last two stand for what registers happen to hold. */
    assert(syscall(SYS_uname, NULL, freed(64), malloc(16)) == -1 && errno == EFAULT);
}

static void probes(void)
{
    void *page = valloc(4096);
    free(page);
    syscall(SYS_write, file_of(0), page, 1);
    syscall(SYS_rt_sigprocmask, ~0, page, NULL, 8);
    syscall(SYS_futex, page, FUTEX_WAKE, 1);
}

static void formats(void)
{
    char *text = unterminated();
    wchar_t *wide = wmemset(malloc(2 * sizeof *wide), L'e', 2);
    errno = ENOENT;
    sprintf(spare, "%.3s %*.*s %.0s %p %Lg %g %%s %s %.2ls %m", text, 4, 2, text, freed(8), NULL, 1.0L, 2.0,
            (char *)NULL, wide);
    assert(strcmp(spare, "abc   ab  (nil) 1 2 %s (null) ee No such file or directory") == 0);
    sprintf(spare, "%3$.*2$s %1$g", 1.5, 3, text);
    assert(strcmp(spare, "abc 1.5") == 0 && snprintf(NULL, 0, "%d", 10) == 2 && errno == ENOENT);
}

static void wide_precision(void)
{
    wchar_t *wide = wmemset(malloc(2 * sizeof *wide), L'é', 2);
    assert(setlocale(LC_ALL, "C.UTF-8") && sprintf(spare, "%.4ls", wide) == 4);
}

static int print_nothing(FILE *stream, const struct printf_info *info, const void *const *arguments)
{
    return 0;
}

static int take_a_pointer(const struct printf_info *info, size_t count, int *types)
{
    types[0] = PA_POINTER;
    return 1;
}

static void own_conversions(void)
{
    register_printf_specifier('S', print_nothing, (printf_arginfo_size_function *)take_a_pointer);
    register_printf_function('s', print_nothing, take_a_pointer);
    assert(sprintf(spare, "%S", unterminated()) == 0 && sprintf(spare, "%s", unterminated()) == 0);
}

static void near_copies(void)
{
    char *block = strcpy(malloc(32), "abc");
    memcpy(block, block, 32);
    memcpy(block + 16, block, 16);
    memmove(block + 1, block, 16);
    strncat(block, block + 1, 2);
}

static void *wait_in_read(void *descriptor)
{
    read((int)(long)descriptor, spare, 1);
    return NULL;
}

static void cancellation(void)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, wait_in_read, (void *)(long)pipe_of(0));
    assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void newer_functions(void)
{
    size_t (*copy)(char *, const char *, size_t) = dlsym(RTLD_DEFAULT, "strlcpy");
    size_t (*append)(char *, const char *, size_t) = dlsym(RTLD_DEFAULT, "strlcat");
    assert(copy(spare, "abcdef", 4) == 6 && copy(spare, "x", 0) == 1 && strcmp(spare, "abc") == 0);
    assert(append(spare, "def", 6) == 6 && append(spare, "x", 2) == 3 && strcmp(spare, "abcde") == 0);
}

static void closed_twice(void)
{
    FILE *stream = fopen("file", "w");
    fclose(stream);
    fclose(stream);
}

static char *overrun(void)
{
    char *text = unterminated();
    text[3] = '\0';
    return text;
}

static void nested_pointer(void)
{
    struct ifconf list = {.ifc_len = 4096, .ifc_buf = freed(4096)};
    ioctl(socket(AF_UNIX, SOCK_DGRAM, 0), SIOCGIFCONF, &list);
}

#define SCENE(name, action)          \
    if (strcmp(words[1], name) == 0) \
        return (void)(action), 0;

int main(int count, char **words)
{
    char *block = strcpy(malloc(64), "some text"), local[64] = "some text";
    SCENE("sound", (short_reads(), wild_pointers(), probes(), formats(), near_copies(), cancellation(),
                    newer_functions()))
    SCENE("own-conversions", own_conversions())
    SCENE("wide-precision", wide_precision())
    SCENE("prints", printf("%s\n", "text"))
    SCENE("file-cut-short", read(file_of(5000), malloc(4096), 9000))
    SCENE("pipe-cut-short", read(pipe_of(9000), malloc(4112), 9000))
    SCENE("device-cut-short", read(open("/dev/zero", O_RDONLY), malloc(4096), 9000))
    SCENE("raw-cut-short", syscall(SYS_read, file_of(5000), malloc(4096), 9000))
    SCENE("long-fread", fread(malloc(4096), 1, 16384, fdopen(file_of(16384), "r")))
    SCENE("write-goes-on", assert(write(file_of(0), malloc(4096), 4100) == 4100))
    SCENE("freed-path", fopen(freed(32), "r"))
    SCENE("freed-word", execl("/bin/true", "true", freed(8), NULL))
    SCENE("freed-spawn", posix_spawn(NULL, freed(8), NULL, NULL, words, environ))
    SCENE("freed-wait", wait(freed(sizeof(int))))
    SCENE("freed-waitpid", waitpid(-1, freed(sizeof(int)), 0))
    SCENE("freed-wait3", wait3(NULL, 0, freed(256)))
    SCENE("freed-wait4", wait4(-1, freed(sizeof(int)), 0, NULL))
    SCENE("freed-waitid", waitid(P_ALL, 0, freed(sizeof(siginfo_t)), WEXITED))
    SCENE("freed-ppoll", ppoll(NULL, 0, &(struct timespec){0}, freed(sizeof(sigset_t))))
    SCENE("nested-pointer", nested_pointer())
    SCENE("closed-twice", closed_twice())
    SCENE("read-after-overrun", printf("%s", overrun()))
    SCENE("write-after-overrun", memset(overrun(), 0, 4))
    SCENE("after-floats", printf("%g %Lg %d %*d %s", 1.0, 2.0L, 3, 4, 5, unterminated()))
    SCENE("by-position", printf("%3$.*2$s %1$Lg", 1.0L, 4, unterminated()))
    SCENE("no-precision", printf("%.*s", -1, unterminated()))
    SCENE("overlap-memcpy", memcpy(block, block + 1, 9))
    SCENE("overlap-mempcpy", mempcpy(local + 8, local, 9))
    SCENE("overlap-strcpy", strcpy(block, block + 2))
    SCENE("overlap-strncpy", strncpy(block, block + 8, 9))
    SCENE("overlap-strcat", strcat(local, local + 5))
    SCENE("overlap-wmemcpy", wmemcpy((wchar_t *)block, (wchar_t *)block + 1, 2))
    return 2;
}

/* NOLINTEND */
