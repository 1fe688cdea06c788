/* What the preloaded libraries ask of the system: memory, files and facts about the process.  Nothing here
 * allocates, changes errno, takes a lock or is a cancellation point, and all of it works before constructors.
 *
 * memcpy, memmove, memset, memcmp and strlen may be called as usual.  libmcheck exports checked versions of
 * some, and its link sends our own calls past them. */
#pragma once

#include "libmcheck/rt/base.h"
#include "libmcheck/rt/os/kernel.h"

#include <sys/mman.h>

/* Newer than some C libraries.  An older kernel refuses them. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#define MADV_GUARD_REMOVE 103
#endif

/* Memory.  Addresses and lengths are whole pages; NULL or false is a refusal. */

size_t os_page_size(void);

/* Zeroed, readable and writable. */
void *os_map(size_t length);

/* Inaccessible address space at a multiple of `alignment`. */
void *os_reserve(size_t length, size_t alignment);
/* False if any of these addresses is taken. */
bool os_reserve_at(void *start, size_t length);
/* For a long reservation, all of which gdb's gcore would otherwise write out. */
void os_leave_out_of_cores(void *start, size_t length);
/* Makes reserved pages accessible, and locks them if the program has asked that of all new memory. */
bool os_open_pages(void *start, size_t length);
/* Replaces pages by zeroed ones, which have no protection or advice. */
bool os_renew(void *start, size_t length);
/* As os_open_pages, and makes them part of a core again. */
bool os_commit(void *start, size_t length);

/* Turns pages back into a reservation, which no longer counts against the system's commit limit. */
bool os_decommit(void *start, size_t length);
/* For a reservation in which single pages will be opened and closed: readies it, and closes some of it again,
 * which discards their bytes.  Both leave it inaccessible, but part of a core. */
bool os_prepare_to_split(void *start, size_t length);
bool os_close_pages(void *start, size_t length);

/* Gives back the pages, which stay accessible and read as zero.  Fails on locked memory. */
bool os_purge(void *start, size_t length);

bool os_protect(void *start, size_t length, int protection);
bool os_advise(void *start, size_t length, int advice);
bool os_unmap(void *start, size_t length);

/* Changes a mapping's length, and returns where it lies now. */
void *os_remap(void *start, size_t length, size_t new_length);
/* Puts a private copy of part of a file in place of pages that are mapped already. */
bool os_map_file_over(void *start, size_t length, int protection, int descriptor, size_t offset);
/* Asks the kernel whether the word at any address can be read. */
bool address_is_readable(uintptr_t address);

/* Locked memory.  `flags` are those of the program's last mlockall, which os_note_locking remembers. */
void os_note_locking(int flags);
bool os_locks_new_memory(void);
bool os_lock_pages(void *start, size_t length, int flags);
/* Whether the limit on locked memory has room for this much more. */
bool os_may_lock(size_t length);
void os_unlock_all(void);

/* The head of a mapping that holds our own tables.  The list lets a leak scan, in the process or in a core,
 * tell them from the program's mappings. */
struct internal_mapping {
    uint64_t next;
    uint64_t length; /* of the whole mapping */
};

extern HIDDEN uint64_t os_internal_mappings;

void os_list_internal(struct internal_mapping *mapping, size_t length);

/* Zeroed memory of any size for our own tables, aligned to a cache line.  It is never given back. */
void *os_map_internal(size_t size);

/* Files.  Descriptors are close-on-exec, and nobody keeps one before exit: the program may close or reuse any
 * number. */

/* These three return a negated errno value if they fail. */
int os_open(const char *path, int flags, unsigned mode);
int os_duplicate(int descriptor, int lowest);
long os_file_size(const char *path);
void os_close(int descriptor);

/* One read, repeated if a signal interrupts it. */
long os_read(int descriptor, void *buffer, size_t size);
bool os_write_all(int descriptor, const void *bytes, size_t size);

/* Reads the start of a file as a string.  Returns its length, or a negated errno value. */
long os_read_file(const char *path, char *buffer, size_t size);
/* Reads the next line of a file as a string, cut to fit `size`.  The first three fields are the caller's to
 * set. */
struct line_reader {
    int descriptor;
    char *buffer;
    size_t capacity, next, length;
};
bool os_read_line(struct line_reader *reader, char *line, size_t size);
/* Whether nobody but this process's user may open what `descriptor` refers to. */
bool os_file_is_private(int descriptor);

/* These three write a path of at most `size` bytes, with no NUL, and return its length or 0.  The last finds
 * the file that is mapped at `address`, by opening and reading alone, which a sandbox may refuse but should
 * not kill for. */
size_t os_read_link(const char *link, char *path, size_t size);
size_t os_working_folder(char *path, size_t size);
size_t os_mapped_path(uintptr_t address, char *path, size_t size);

/* The process. */

extern HIDDEN const char *os_single_threaded;

/* Whether there has never been a second thread; false before constructors, or if glibc is too old to say. */
static inline bool os_is_single_threaded(void)
{
    return *os_single_threaded;
}

uint32_t os_process_id(void);
uint32_t os_parent_id(void);
uint32_t os_thread_id(void);
bool os_thread_exists(uint32_t thread);
unsigned os_cpu_count(void);
/* For start-up only: a sandbox may forbid its system call. */
uint64_t os_random(void);
_Noreturn void os_exit(int status);

enum { NAPS_PER_SECOND = 10000 };

/* A short sleep, between two looks at something that cannot wake us. */
void os_nap(void);

/* RLIMIT_AS and RLIMIT_FSIZE, or SIZE_MAX.  A write past the second raises SIGXFSZ. */
size_t os_address_space_limit(void);
size_t os_file_size_limit(void);

/* Whether the process is set-uid or the like, and so must not trust its environment. */
bool os_is_secure(void);

/* Whether the kernel refuses to overcommit, so that a mapping costs memory even when it is empty. */
bool os_accounts_strictly(void);

/* Whether the system has transparent huge pages, at least on request.  MADV_COLLAPSE does not ask. */
bool os_allows_huge_pages(void);

/* An environment variable; NULL if it is unset or the process is secure. */
const char *os_environment(const char *name);

/* An entry of the auxiliary vector, or 0. */
unsigned long os_auxiliary(unsigned long type);
