/* One call of each function in calls.def.  usage: cases sound|bad
 *
 * Each runs in a child, whose output goes to NAME.log, and a line gives its name and status.  In a bad call
 * the arguments that block(), text() and their kin make are a character short.  A sound one exits with errno.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

/* NOLINTBEGIN: the misuse is the point */

typedef long function(long, ...);

static bool bad;
static char spare[4096], zeros[64];
static wchar_t wide_spare[64];
static const char contents[] = "1234567\n and more";

static void *block(size_t size)
{
    return calloc(1, size - bad);
}

static void *copy(const void *bytes, size_t size)
{
    return memcpy(malloc(size), bytes, size);
}

static char *text(const char *string)
{
    return copy(string, strlen(string) + !bad);
}

static wchar_t *wide(const wchar_t *string)
{
    return copy(string, (wcslen(string) + !bad) * sizeof *string);
}

static int file(void)
{
    int descriptor = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    pwrite(descriptor, contents, sizeof contents, 0);
    return descriptor;
}

static FILE *stream(void)
{
    return fdopen(file(), "r+");
}

static FILE *closed_stream(void)
{
    FILE *opened = stream();
    if (bad)
        fclose(opened);
    return opened;
}

/* A socket with something to read. */
static int peer(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    write(ends[1], contents, sizeof contents);
    return ends[0];
}

static int listener(void)
{
    struct sockaddr_un name = {AF_UNIX, "socket"};
    int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(name.sun_path);
    bind(descriptor, (void *)&name, sizeof name);
    listen(descriptor, 1);
    connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&name, sizeof name);
    return descriptor;
}

static int poller(void)
{
    int descriptor = epoll_create1(0);
    epoll_ctl(descriptor, EPOLL_CTL_ADD, peer(), &(struct epoll_event){EPOLLIN});
    return descriptor;
}

static void *freed(size_t size)
{
    void *pointer = calloc(1, size);
    if (bad)
        free(pointer);
    return pointer;
}

static const char *symbolic_link(void)
{
    symlink("12345678", "link");
    return "link";
}

static long call_with_list(function *called, size_t count, const long *a, ...)
{
    va_list rest;
    va_start(rest, a);
    return count == 1   ? called(a[0], rest)
           : count == 2 ? called(a[0], a[1], rest)
           : count == 3 ? called(a[0], a[1], a[2], rest)
           : count == 4 ? called(a[0], a[1], a[2], a[3], rest)
                        : called(a[0], a[1], a[2], a[3], a[4], rest);
}

/* Returns the function in the child, and NULL in the parent once that has ended. */
static function *enter(const char *name)
{
    function *called = dlsym(RTLD_DEFAULT, name);
    int status;
    if (!called)
        return NULL;
    if (fork() == 0) {
        sprintf(spare, "%s.log", name);
        dup2(open(spare, O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        spare[0] = '\0';
        return called;
    }
    wait(&status);
    dprintf(STDOUT_FILENO, "%s %d\n", name, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    return NULL;
}

static void leave(long result)
{
    _exit((int)result == -1 ? errno : 0);
}

#define CASE(name, first, ...)   \
    if ((called = enter(#name))) \
        leave(called((long)(first), ##__VA_ARGS__));
#define AND_64(name, ...) CASE(name, __VA_ARGS__) CASE(name##64, __VA_ARGS__)
#define AND_UNLOCKED(name, ...) CASE(name, __VA_ARGS__) CASE(name##_unlocked, __VA_ARGS__)
#define FORTIFIED(name, ...) CASE(name, __VA_ARGS__) CASE(__##name##_chk, __VA_ARGS__, ANY)
#define PRINTF(name, vname, argument, ...)                                            \
    CASE(name, __VA_ARGS__, argument)                                                 \
    if ((called = enter(#vname))) {                                                   \
        long fixed[] = {__VA_ARGS__};                                                 \
        leave(call_with_list(called, sizeof fixed / sizeof *fixed, fixed, argument)); \
    }

#define ANY ((size_t)-1)
#define W sizeof(wchar_t)
#define WORD(pointer) ((long)(pointer))
#define PATH text("absent/file")
#define PIECES          \
    (struct iovec[])    \
    {                   \
        {spare, 2},     \
        {               \
            block(8), 8 \
        }               \
    }
#define MESSAGE                            \
    {                                      \
        .msg_iov = PIECES, .msg_iovlen = 2 \
    }
#define SIZE(bytes) \
    (socklen_t[])   \
    {               \
        bytes       \
    }
#define STAT block(sizeof(struct stat))
#define NO_TIME         \
    (struct timespec[]) \
    {                   \
        {               \
            0           \
        }               \
    }

static function *called;

/* clang-format off */
static void try_strings(void)
{
    FORTIFIED(memcpy, block(8), zeros, 8L) FORTIFIED(mempcpy, spare, block(8), 8L)
    FORTIFIED(memmove, block(8), zeros, 8L) FORTIFIED(memset, block(8), 0, 8L)
    FORTIFIED(explicit_bzero, block(8), 8L) CASE(bzero, block(8), 8L) CASE(bcopy, block(8), spare, 8L)
    CASE(memccpy, spare, text("abc"), 0, 99L)
    CASE(memcmp, block(8), zeros, 8L) CASE(bcmp, zeros, block(8), 8L) CASE(__memcmpeq, block(8), zeros, 8L)
    CASE(memchr, text("abc"), 0, 99L) CASE(memrchr, block(8), 1, 8L) CASE(memmem, block(8), 8L, "ab", 2L)
    CASE(strlen, text("abc")) CASE(strnlen, text("abc"), 99L)
    FORTIFIED(strcpy, block(4), "abc") FORTIFIED(stpcpy, spare, text("abc"))
    FORTIFIED(strncpy, block(8), "abc", 8L) FORTIFIED(stpncpy, spare, text("abc"), 8L)
    FORTIFIED(strcat, block(4), "abc") FORTIFIED(strncat, block(3), "abc", 2L)
    FORTIFIED(strlcpy, block(4), "abc", 99L) FORTIFIED(strlcat, block(3), "abc", 3L)
    CASE(strdup, text("abc")) CASE(strndup, text("abc"), 99L)
    CASE(strcmp, text("abc"), "abc") CASE(strncmp, "abc", text("abc"), 99L)
    CASE(strcasecmp, text("abc"), "ABC") CASE(strncasecmp, text("abc"), "ABC", 99L)
    CASE(strchr, text("abc"), 'x') CASE(strchrnul, text("abc"), 'x') CASE(strrchr, text("abc"), 'a')
    CASE(strstr, text("abc"), "xyz") CASE(strcasestr, "abc", text("abc")) CASE(strpbrk, text("abc"), "x")
    CASE(strspn, text("abc"), "abc") CASE(strcspn, text("abc"), "x")

    FORTIFIED(wmemcpy, block(2 * W), L"ab", 2L) FORTIFIED(wmempcpy, spare, block(2 * W), 2L)
    FORTIFIED(wmemmove, block(2 * W), L"ab", 2L) FORTIFIED(wmemset, block(2 * W), 0, 2L)
    CASE(wmemcmp, block(2 * W), zeros, 2L) CASE(wmemchr, wide(L"ab"), 0, 99L)
    CASE(wcschr, wide(L"ab"), 'x') CASE(wcsrchr, wide(L"ab"), 'a') CASE(wcsdup, wide(L"ab"))
    CASE(wcslen, wide(L"ab")) CASE(wcsnlen, wide(L"ab"), 99L)
    FORTIFIED(wcscpy, block(3 * W), L"ab") FORTIFIED(wcpcpy, wide_spare, wide(L"ab"))
    FORTIFIED(wcsncpy, block(8 * W), L"ab", 8L) FORTIFIED(wcpncpy, wide_spare, wide(L"ab"), 8L)
    FORTIFIED(wcscat, block(3 * W), L"ab") FORTIFIED(wcsncat, block(2 * W), L"ab", 1L)
    CASE(wcscmp, wide(L"ab"), L"ab") CASE(wcsncmp, L"ab", wide(L"ab"), 99L)
}

static void try_streams(void)
{
    PRINTF(printf, vprintf, text("abc"), WORD("%s"))
    PRINTF(fprintf, vfprintf, wide(L"abc"), WORD(stream()), WORD("%ls"))
    PRINTF(dprintf, vdprintf, block(sizeof(int)), file(), WORD("a%n"))
    PRINTF(sprintf, vsprintf, "abc", WORD(block(4)), WORD("%s"))
    PRINTF(snprintf, vsnprintf, "abc", WORD(block(4)), 99, WORD("%s"))
    PRINTF(asprintf, vasprintf, text("abc"), WORD(spare), WORD("%1$.9s"))
    PRINTF(syslog, vsyslog, text("abc"), 7, WORD("%s")) /* masked, so nothing is logged */
    PRINTF(wprintf, vwprintf, text("abc"), WORD(L"%s"))
    PRINTF(fwprintf, vfwprintf, wide(L"abc"), WORD(stream()), WORD(L"%S"))
    PRINTF(swprintf, vswprintf, "abc", WORD(block(4 * W)), 4, WORD(L"%s"))
    PRINTF(__printf_chk, __vprintf_chk, 0, 1, WORD(text("abc")))
    PRINTF(__fprintf_chk, __vfprintf_chk, 0, WORD(closed_stream()), 1, WORD("abc"))
    PRINTF(__dprintf_chk, __vdprintf_chk, text("abc"), file(), 1, WORD("%-9s"))
    PRINTF(__sprintf_chk, __vsprintf_chk, "abc", WORD(block(4)), 1, 99, WORD("%s"))
    PRINTF(__snprintf_chk, __vsnprintf_chk, "abcdef", WORD(block(4)), 4, 1, 99, WORD("%s"))
    PRINTF(__asprintf_chk, __vasprintf_chk, "abc", WORD(block(sizeof(char *))), 1, WORD("%s"))
    PRINTF(__syslog_chk, __vsyslog_chk, text("abc"), 7, 1, WORD("%s"))
    PRINTF(__wprintf_chk, __vwprintf_chk, 0, 1, WORD(wide(L"abc")))
    PRINTF(__fwprintf_chk, __vfwprintf_chk, wide(L"abc"), WORD(stream()), 1, WORD(L"%.4ls"))
    PRINTF(__swprintf_chk, __vswprintf_chk, "abc", WORD(block(4 * W)), 4, 1, 99, WORD(L"%s"))

    CASE(puts, text("abc")) CASE(perror, text("abc")) AND_UNLOCKED(fputs, text("abc"), stream())
    CASE(fputws, wide(L"abc"), stream()) AND_UNLOCKED(fflush, closed_stream())
    CASE(fseek, closed_stream(), 0L, SEEK_SET) CASE(ftell, closed_stream()) CASE(fileno, closed_stream())
    CASE(getline, (char *[]){NULL}, (size_t[]){0}, closed_stream())
    CASE(getdelim, (char *[]){NULL}, (size_t[]){0}, ' ', closed_stream())
    AND_UNLOCKED(fwrite, block(8), 2L, 4L, stream()) AND_UNLOCKED(fread, block(8), 2L, 4L, stream())
    CASE(__fread_chk, block(8), ANY, 2L, 4L, stream()) CASE(__fread_unlocked_chk, block(8), ANY, 2L, 4L, stream())
    AND_UNLOCKED(fgets, block(9), 99, stream()) AND_UNLOCKED(fgetws, block(9 * W), 99, stream())
    CASE(__fgets_chk, block(9), ANY, 99, stream()) CASE(__fgets_unlocked_chk, block(9), ANY, 99, stream())
    CASE(__fgetws_chk, block(9 * W), ANY, 99, stream())
}

static void try_transfers(void)
{
    int queue = msgget(IPC_PRIVATE, 0600);
    msgsnd(queue, (long[]){1, 2}, 8, 0);

    CASE(write, file(), block(8), 8L) AND_64(pwrite, file(), block(8), 8L, 0L)
    CASE(writev, file(), PIECES, 2) AND_64(pwritev, file(), PIECES, 2, 0L)
    CASE(pwritev2, file(), PIECES, 2, 0L, 0) CASE(pwritev64v2, file(), PIECES, 2, 0L, 0)
    CASE(send, peer(), block(8), 8L, 0) CASE(sendto, peer(), block(8), 8L, 0, NULL, 0)
    CASE(sendmsg, peer(), (struct msghdr[]){MESSAGE}, 0) CASE(sendmmsg, peer(), (struct mmsghdr[]){{MESSAGE}}, 1, 0)
    FORTIFIED(read, file(), block(sizeof contents), 99L)
    FORTIFIED(pread, file(), block(sizeof contents - 2), 99L, 2L) FORTIFIED(pread64, file(), block(8), 8L, 0L)
    CASE(readv, peer(), PIECES, 2) AND_64(preadv, file(), PIECES, 2, 0L)
    CASE(preadv2, file(), PIECES, 2, -1L, 0) CASE(preadv64v2, file(), PIECES, 2, 0L, 0)
    CASE(recv, peer(), block(sizeof contents), 99L, 0) CASE(__recv_chk, peer(), block(8), 8L, ANY, 0)
    CASE(recvfrom, peer(), block(8), 8L, 0, NULL, NULL) CASE(__recvfrom_chk, peer(), block(8), 8L, ANY, 0, NULL, NULL)
    CASE(recvmsg, peer(), (struct msghdr[]){MESSAGE}, 0)
    CASE(recvmmsg, peer(), (struct mmsghdr[]){{MESSAGE}}, 1, 0, NULL)
    CASE(getrandom, block(8), 8L, 0) CASE(getentropy, block(8), 8L)
    CASE(getdents64, open(".", O_RDONLY), freed(4096), 4096L)
    FORTIFIED(getcwd, block(strlen(getcwd(spare, sizeof spare)) + 1), 4096L)
    FORTIFIED(readlink, symbolic_link(), block(8), 99L) FORTIFIED(readlinkat, AT_FDCWD, PATH, spare, 99L)
    FORTIFIED(getgroups, 64, freed(64 * sizeof(gid_t)))

    CASE(bind, peer(), block(8), 8) CASE(connect, peer(), block(8), 8)
    CASE(accept, listener(), block(sizeof(sa_family_t)), SIZE(99)) CASE(accept4, listener(), spare, freed(4), 0)
    CASE(getsockname, listener(), block(4), SIZE(4)) CASE(getpeername, peer(), block(sizeof(sa_family_t)), SIZE(99))
    CASE(getsockopt, peer(), SOL_SOCKET, SO_TYPE, block(4), SIZE(99))
    CASE(setsockopt, peer(), SOL_SOCKET, SO_KEEPALIVE, freed(4), 4)
    CASE(socketpair, AF_UNIX, SOCK_STREAM, 0, block(8)) CASE(pipe, block(8)) CASE(pipe2, block(8), 0)
    FORTIFIED(poll, block(16), 2L, 0) FORTIFIED(ppoll, block(16), 2L, NO_TIME, NULL)
    CASE(select, 3, freed(8), NULL, NULL, NO_TIME) CASE(pselect, 3, NULL, NULL, freed(8), NO_TIME, NULL)
    CASE(epoll_ctl, poller(), EPOLL_CTL_ADD, peer(), block(sizeof(struct epoll_event)))
    CASE(epoll_wait, poller(), block(sizeof(struct epoll_event)), 9, 0)
    CASE(epoll_pwait, poller(), block(sizeof(struct epoll_event)), 9, 0, NULL)
    CASE(nanosleep, block(sizeof(struct timespec)), NULL)
    CASE(timerfd_settime, -1, 0, block(sizeof(struct itimerspec)), NULL)
    CASE(timerfd_gettime, -1, block(sizeof(struct itimerspec)))
    CASE(setitimer, ITIMER_REAL, zeros, block(sizeof(struct itimerval)))
    CASE(getitimer, ITIMER_REAL, block(sizeof(struct itimerval)))
    AND_64(sendfile, peer(), file(), block(8), 4L) CASE(splice, -1, block(8), -1, NULL, 4L, 0)
    CASE(copy_file_range, -1, NULL, -1, block(8), 4L, 0) CASE(eventfd_read, peer(), block(8))
    CASE(msgsnd, -1, block(sizeof(long) + 4), 4L, 0) CASE(msgrcv, queue, block(sizeof(long) + 8), 99L, 0L, IPC_NOWAIT)

    CASE(ioctl, peer(), FIONREAD, block(4)) AND_64(fcntl, file(), F_GETLK, freed(sizeof(struct flock)))
    CASE(prctl, PR_GET_NAME, block(16)) CASE(syscall, SYS_uname, block(sizeof(struct utsname)))
    msgctl(queue, IPC_RMID, NULL);
}

static void try_paths(void)
{
    AND_64(stat, ".", STAT) AND_64(lstat, PATH, spare) AND_64(fstat, file(), STAT) AND_64(fstatat, AT_FDCWD, ".", STAT, 0)
    AND_64(__xstat, 0, PATH, spare) AND_64(__lxstat, 0, ".", STAT) AND_64(__fxstat, 0, file(), STAT)
    AND_64(__fxstatat, 0, AT_FDCWD, PATH, spare, 0) CASE(statx, AT_FDCWD, ".", 0, 0, block(sizeof(struct statx)))
    AND_64(statfs, PATH, spare) AND_64(fstatfs, file(), block(sizeof(struct statfs))) AND_64(statvfs, PATH, spare)
    CASE(getxattr, PATH, "user.a", spare, 9L) CASE(lgetxattr, ".", text("user.a"), spare, 9L)
    CASE(setxattr, "absent", "user.a", block(8), 8L, 0) CASE(listxattr, PATH, spare, 9L)
    CASE(fgetxattr, -1, text("user.a"), spare, 9L) CASE(lsetxattr, PATH, "user.a", spare, 8L, 0)
    CASE(fsetxattr, -1, "user.a", block(8), 8L, 0) CASE(llistxattr, PATH, spare, 9L) CASE(flistxattr, -1, freed(9), 9L)
    CASE(removexattr, PATH, "user.a") CASE(lremovexattr, "absent", text("user.a")) CASE(fremovexattr, -1, text("user.a"))
    AND_64(getrlimit, RLIMIT_CORE, block(sizeof(struct rlimit))) AND_64(setrlimit, RLIMIT_CORE, block(sizeof(struct rlimit)))
    AND_64(prlimit, 0, RLIMIT_CORE, NULL, block(sizeof(struct rlimit))) CASE(sysinfo, block(sizeof(struct sysinfo)))
    CASE(uname, block(sizeof(struct utsname))) CASE(getrusage, RUSAGE_SELF, block(sizeof(struct rusage)))

    AND_64(open, PATH, 0) AND_64(openat, AT_FDCWD, PATH, 0) CASE(__open_2, PATH, 0) CASE(__open64_2, PATH, 0)
    CASE(__openat_2, AT_FDCWD, PATH, 0) CASE(__openat64_2, AT_FDCWD, PATH, 0)
    AND_64(creat, PATH, 0) AND_64(truncate, PATH, 0L)
    CASE(access, PATH, 0) CASE(eaccess, PATH, 0) CASE(euidaccess, PATH, 0) CASE(faccessat, AT_FDCWD, PATH, 0, 0)
    CASE(chdir, PATH) CASE(mkdir, PATH, 0) CASE(mkdirat, AT_FDCWD, PATH, 0) CASE(mkfifo, PATH, 0)
    CASE(rmdir, PATH) CASE(remove, PATH) CASE(unlink, PATH) CASE(unlinkat, AT_FDCWD, PATH, 0)
    CASE(chmod, PATH, 0) CASE(fchmodat, AT_FDCWD, PATH, 0, 0)
    CASE(chown, PATH, -1, -1) CASE(lchown, PATH, -1, -1) CASE(fchownat, AT_FDCWD, PATH, -1, -1, 0)
    CASE(utime, PATH, NULL) CASE(utimes, PATH, NULL) CASE(utimensat, AT_FDCWD, PATH, NULL, 0)
    CASE(lutimes, PATH, NULL) CASE(futimens, file(), block(2 * sizeof(struct timespec)))
    CASE(chroot, PATH) CASE(mkfifoat, AT_FDCWD, PATH, 0)
    CASE(inotify_add_watch, -1, PATH, 1)
    CASE(rename, PATH, "other") CASE(renameat, AT_FDCWD, "absent", AT_FDCWD, PATH)
    CASE(renameat2, AT_FDCWD, PATH, AT_FDCWD, "other", 0)
    CASE(link, PATH, "other") CASE(linkat, AT_FDCWD, "absent", AT_FDCWD, PATH, 0)
    CASE(symlink, "other", PATH) CASE(symlinkat, PATH, AT_FDCWD, "absent/link")
    AND_64(fopen, PATH, "r") AND_64(freopen, PATH, "r", stream()) CASE(opendir, PATH)
    AND_64(scandir, PATH, spare, NULL, NULL) FORTIFIED(realpath, PATH, spare)
    AND_64(mkstemp, text("absent/XXXXXX")) CASE(mkdtemp, text("absent/XXXXXX"))
}
/* clang-format on */

int main(int count, char **words)
{
    bad = count > 1 && strcmp(words[1], "bad") == 0;
    setlogmask(LOG_MASK(LOG_EMERG));
    try_strings();
    try_streams();
    try_transfers();
    try_paths();
    return 0;
}

/* NOLINTEND */
