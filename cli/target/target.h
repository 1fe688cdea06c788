/* A process as a core file shows it: memory, threads and modules.  A running process is copied to a
 * temporary core first, so nothing here changes while it is read.
 *
 * A core is hostile input.  Memory that it lacks is unavailable, never zeros; segments do not overlap or
 * wrap, and together hold no more bytes than the files behind them.  Strings are the process's own bytes. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>
#include <sys/types.h>

enum machine { MACHINE_X86_64, MACHINE_AARCH64 };

enum { SMALLEST_PAGE = 4096 }; /* of either machine */

enum permission { PERMIT_READ = 1 << 0, PERMIT_WRITE = 1 << 1, PERMIT_EXECUTE = 1 << 2 };

/* One mapping.  Of its bytes, the first `present` are in the core and the next `missing` were cut off.  The
 * rest were never dumped: a file's unchanged pages, MADV_DONTDUMP, or memory that was never touched. */
struct segment {
    uint64_t start, end;
    uint64_t present, missing;
    const uint8_t *bytes; /* the `present` ones */
    unsigned permissions; /* enum permission */
    const char *file;     /* NULL if anonymous, or if the core does not say */
    uint64_t file_offset;
    uint64_t rss; /* as the kernel counted it, dumped or not; 0 unless the target `records_rss` */
};

/* An executable or a shared library. */
struct target_module {
    uint64_t start, end;  /* with its zero-filled data, and any gaps: target_module_at() knows those */
    const char *path;     /* as the process knew it */
    const char *file;     /* the same build on this machine, or NULL */
    const char *build_id; /* in hex, or NULL */
    uint64_t bias;        /* an address less this is an address in the file */
    bool is_executable;
    bool rebuilt; /* `file` is NULL because what we found is another build */
};

struct thread {
    pid_t id;
    uint64_t pc, stack_pointer;
    uint64_t thread_pointer;   /* 0 if the core lacks it, as qemu's do */
    const uint64_t *registers; /* the general ones, then the vector ones as words */
    size_t general_count, register_count;
};

/* Those that a function must restore before it returns: rbx, rbp and r12 to r15; or x19 to x28. */
enum { PRESERVED_REGISTERS = 10 };

/* A call in progress. */
struct call {
    uint64_t pc;                             /* inside the instruction: a return address less one */
    uint64_t stack_start, stack_end;         /* its part of the stack; empty if unknown */
    uint64_t preserved[PRESERVED_REGISTERS]; /* as they were in this call; spare ones are 0 */
    bool was_interrupted; /* it is the innermost, or a signal handler runs on top of it; `pc` is exact */
};

struct fatal_signal {
    int number;       /* 0 in a snapshot */
    bool has_details; /* qemu's cores give only the number */
    int code;         /* si_code */
    pid_t sender;     /* the process that sent it with kill(), or 0 */
    bool has_address;
    uint64_t address; /* of the fault */
};

struct target {
    const char *name; /* for messages: the core's path, or "process PID" */
    enum machine machine;
    uint64_t page_size;
    pid_t pid;           /* 0 if unknown */
    const char *command; /* the command line, or "" */
    struct fatal_signal signal;

    const struct segment *segments; /* in address order */
    size_t segment_count;
    const struct thread *threads; /* the one that caused the signal comes first; a cut core may have none */
    size_t thread_count;
    const struct target_module *modules; /* in address order */
    size_t module_count;

    bool complete;          /* false if the core is cut short or damaged */
    uint64_t missing_bytes; /* of memory that the core should have held */
    bool names_files;       /* it says which mappings are of files; qemu's do not, nor does a cut gcore */
    bool knows_residency;   /* untouched pages are holes, so target_resident_bytes() estimates the RSS */
    bool records_rss;       /* it is one of our snapshots, whose segments have `rss` */
    bool from_gdb;          /* gdb writes zeros from an unreadable page to the end of its mapping */
    const char *const *warnings; /* sentences on what is missing and what to do; NULL-terminated */
};

struct target_source {
    const char *core; /* a file or a pipe, plain or compressed; "-" is standard input; NULL to use `pid` */
    pid_t pid;
    const char *executable; /* where the program is now, or NULL */
    const char *sysroot;    /* a folder that stands for the process's "/", or NULL */
    bool without_symbols;   /* frames get a module and an offset only, for a caller with symbols of its own */
};

struct target *target_open(const struct target_source *source, GError **error);

/* Opens a core that is in memory, and looks for no module's file.  `bytes` must outlive the target. */
struct target *target_open_bytes(const void *bytes, size_t size, GError **error);

void target_close(struct target *target);

typedef struct target Target; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_close)

/* Memory.  Pointers last as long as the target, and are 8-byte aligned if the address is.  Read-only
 * memory that was not dumped comes from its module's file. */

/* The `size` bytes at `address`, or NULL unless all are available in one piece.  Neighbouring segments that
 * were dumped whole are one piece. */
const void *target_bytes(const struct target *target, uint64_t address, uint64_t size);

/* The bytes from `address` to the end of its piece, with their number in `*size`; or NULL and 0. */
const void *target_piece(const struct target *target, uint64_t address, uint64_t *size);

/* Copies across pieces.  False unless every byte is available. */
bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size);
bool target_word(const struct target *target, uint64_t address, uint64_t *word);

/* The string at `address`, or NULL unless it ends within `limit` bytes. */
const char *target_string(const struct target *target, uint64_t address, size_t limit);

/* The stack that the process started on, or NULL if the core does not say. */
const struct segment *target_main_stack(const struct target *target);

/* The text after `prefix` in the environment that the process started with, or NULL. */
const char *target_environment(const struct target *target, const char *prefix);

const struct segment *target_segment_at(const struct target *target, uint64_t address);

bool target_may_be_code(const struct target *target, uint64_t address);

/* Whether any of the range should be in the core, but was cut off. */
bool target_is_missing(const struct target *target, uint64_t start, uint64_t end);

/* Finds the first run of [*start, limit) that is in the core and is not a hole, as [*start, *end).  Holes
 * read as zeros, so a scan may skip them. */
bool target_next_data(const struct target *target, uint64_t *start, uint64_t *end, uint64_t limit);

/* The sum of those runs. */
uint64_t target_resident_bytes(const struct target *target, uint64_t start, uint64_t end);

/* The same; but in a core without holes, such as gcore's, a page of zeros counts as never touched. */
uint64_t target_estimate_resident(const struct target *target, uint64_t start, uint64_t limit);

/* Threads. */

/* Unwinds on first use.  Innermost first; there is at least one. */
const struct call *target_calls(const struct target *target, const struct thread *thread, size_t *count);

/* The thread whose stack pointer is in the same segment as `address`, and nearest below it; or NULL. */
const struct thread *target_stack_owner(const struct target *target, uint64_t address);

/* Modules and their symbols. */

struct global {
    const char *name; /* as in the symbol table, so perhaps mangled */
    uint64_t address, size;
    const struct target_module *module;
    bool is_function;
};

const struct target_module *target_module_at(const struct target *target, uint64_t address);

/* The variable or function that covers `address`. */
bool target_global_at(const struct target *target, uint64_t address, struct global *global);

/* A definition of `name`, local ones included, in `module`, or in any module if that is NULL. */
bool target_find_global(const struct target *target, const struct target_module *module, const char *name,
                        struct global *global);

const char *machine_name(enum machine machine);
