#include "libmcheck/interpose/stand_ins.h"

#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static size_t copy_string(char *to, const char *from, size_t size)
{
    size_t length = strlen(from);
    if (size > 0) {
        size_t copied = min_size(length, size - 1);
        memmove(to, from, copied);
        to[copied] = '\0';
    }
    return length;
}

static size_t append_string(char *to, const char *from, size_t size)
{
    size_t used = 0;
    while (used < size && to[used])
        used++;
    return used + copy_string(to + used, from, size - used);
}

static size_t copy_string_fortified(char *to, const char *from, size_t size, size_t known)
{
    if (size > known)
        abort();
    return copy_string(to, from, size);
}

static size_t append_string_fortified(char *to, const char *from, size_t size, size_t known)
{
    if (size > known)
        abort();
    return append_string(to, from, size);
}

static int compare_memory(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size);
}

/* glibc 2.33 replaced the __xstat family by the stat family, and each can stand in for the other. */
static int stat_at(int folder, const char *path, struct stat *to, int flags)
{
    enum { KERNEL_LAYOUT = 0 };
    if (symbol_in_libc("fstatat"))
        return NEXT(fstatat)(folder, path, to, flags);
    extern int __fxstatat(int, int, const char *, struct stat *, int);
    return NEXT(__fxstatat)(KERNEL_LAYOUT, folder, path, to, flags);
}

static int stat_path(const char *path, struct stat *to)
{
    return stat_at(AT_FDCWD, path, to, 0);
}

static int stat_link(const char *path, struct stat *to)
{
    return stat_at(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW);
}

static int stat_descriptor(int descriptor, struct stat *to)
{
    return stat_at(descriptor < 0 ? -1 : descriptor, "", to, AT_EMPTY_PATH);
}

#define WITH_VERSION(name, arguments, ...)                                        \
    static int versioned_##name(__attribute__((unused)) int version, __VA_ARGS__) \
    {                                                                             \
        return name arguments;                                                    \
    }

WITH_VERSION(stat_at, (folder, path, to, flags), int folder, const char *path, struct stat *to, int flags)
WITH_VERSION(stat_path, (path, to), const char *path, struct stat *to)
WITH_VERSION(stat_link, (path, to), const char *path, struct stat *to)
WITH_VERSION(stat_descriptor, (descriptor, to), int descriptor, struct stat *to)

#define AND_64(name, function) \
    {name, function},          \
    {                          \
        name "64", function    \
    }

void *stand_in_for(const char *name)
{
    static const struct {
        char name[16];
        void *function;
    } stand_ins[] = {
        {"strlcpy", copy_string},
        {"strlcat", append_string},
        {"__strlcpy_chk", copy_string_fortified},
        {"__strlcat_chk", append_string_fortified},
        {"__memcmpeq", compare_memory},
        AND_64("stat", stat_path),
        AND_64("lstat", stat_link),
        AND_64("fstat", stat_descriptor),
        AND_64("fstatat", stat_at),
        AND_64("__xstat", versioned_stat_path),
        AND_64("__lxstat", versioned_stat_link),
        AND_64("__fxstat", versioned_stat_descriptor),
        AND_64("__fxstatat", versioned_stat_at),
    };
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (string_equals(name, stand_ins[i].name))
            return stand_ins[i].function;
    return string_equals(name, "fcntl64") ? symbol_next("fcntl") : NULL;
}

long stand_in_refusal(void)
{
    errno = ENOSYS;
    return -1;
}
