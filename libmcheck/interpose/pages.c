/* The calls that change the state of pages.  A program may use them on a large block, and glibc's free ends
 * their effect by unmapping it.  We keep freed memory for other blocks, and so must note these calls and undo
 * them. */
#include "libmcheck/arena/block.h"
#include "libmcheck/process/locking.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <sys/syscall.h>
#include <unistd.h>

/* A static program has no libc behind us, and none of these does more than its system call. */
#define FORWARD(function, ...) \
    (NEXT(function) ? (long)NEXT(function)(__VA_ARGS__) : syscall(SYS_##function, ##__VA_ARGS__))

EXPORT int madvise(void *start, size_t length, int advice)
{
    bool hides_bytes = advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_DONTFORK ||
                       advice == MADV_WIPEONFORK || advice == MADV_GUARD_INSTALL;
    if (hides_bytes || advice == MADV_DONTDUMP)
        block_note_altered(start, length, hides_bytes);
    return (int)FORWARD(madvise, start, length, advice);
}

EXPORT int mprotect(void *start, size_t length, int protection)
{
    if (!(protection & PROT_WRITE))
        block_note_altered(start, length, !(protection & PROT_READ));
    return (int)FORWARD(mprotect, start, length, protection);
}

EXPORT int pkey_mprotect(void *start, size_t length, int protection, int key)
{
    block_note_altered(start, length, true);
    return (int)FORWARD(pkey_mprotect, start, length, protection, key);
}

EXPORT void *mmap(void *start, size_t length, int protection, int flags, int descriptor, off_t offset)
{
    if (flags & MAP_FIXED)
        block_note_altered(start, length, true);
    return (void *)FORWARD(mmap, start, length, protection, flags, descriptor, offset);
}

EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORT int mlock(const void *start, size_t length)
{
    block_note_altered(start, length, false);
    return (int)FORWARD(mlock, start, length);
}

EXPORT int mlock2(const void *start, size_t length, unsigned flags)
{
    block_note_altered(start, length, false);
    return (int)FORWARD(mlock2, start, length, flags);
}

EXPORT int mlockall(int flags)
{
    bool piecemeal = lock_programs_memory(flags);
    int result = piecemeal && !(flags & MCL_FUTURE)
                     ? 0
                     : (int)FORWARD(mlockall, piecemeal ? flags & ~MCL_CURRENT : flags);
    if (result == 0)
        os_note_locking(flags);
    return result;
}

EXPORT int munlockall(void)
{
    os_note_locking(0);
    return (int)FORWARD(munlockall);
}
