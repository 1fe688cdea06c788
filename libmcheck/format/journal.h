/* The journal: how the processes under `heapward run` tell it what they are and what they found.
 *
 * The runner makes a folder with three files.  Every process appends records to the first, each in one
 * write, so that they never interleave.  Library and runner are of one release, and the files are not kept,
 * so the layout is free to change. */
#pragma once

#include "libmcheck/format/finding.h"

#define JOURNAL_FILE "journal"
/* A struct journal_reserve, for a process that can no longer write to the journal. */
#define JOURNAL_RESERVE_FILE "reserve"
/* A FIFO.  A byte in it asks the runner to open the modules that the journal names, before a test suite
 * deletes them; the runner takes the byte out when it has. */
#define JOURNAL_BELL_FILE "bell"

enum { JOURNAL_MAGIC = 0x314a57f8, JOURNAL_RECORD_MAX = 128 << 10, JOURNAL_RESERVE_SIZE = 256 << 10 };

/* What follows the header.  A string ends with a NUL; words and frames go on to the record's end. */
enum journal_type {
    JOURNAL_START,       /* the executable's path; the words of the command */
    JOURNAL_FORK,        /* the parent's image, as a uint64_t */
    JOURNAL_EXEC,        /* the current folder; the program's path; the words of the command */
    JOURNAL_EXEC_FAILED, /* nothing */
    JOURNAL_FINDING,     /* a struct finding; frames */
    JOURNAL_STACK,       /* the fingerprint of an allocating stack, as a uint64_t; frames */
    JOURNAL_CRASH,       /* the signal, as a uint64_t; frames */
    JOURNAL_INJECTION,   /* nothing: an allocation was made to fail */
    JOURNAL_NOTICE,      /* a string */
    JOURNAL_HALT,        /* nothing: the process is about to die, because of a finding */
    JOURNAL_DEATH,       /* from the parent of `other`: the signal, as a uint64_t; a command, if ID 0 */
    JOURNAL_KILL,        /* nothing: SIGKILL is about to be sent to `other`, or if that is 0, to a group */
    JOURNAL_HEAP_CHECK,  /* why the last check of the heap was skipped */
    JOURNAL_LEAK_CHECK,  /* why the leak check was skipped; an empty string if it ran */
};

enum journal_flag {
    JOURNAL_OWN_ALLOCATOR = 1 << 0, /* START: the program's malloc is not ours */
    JOURNAL_SPAWNED = 1 << 1,       /* EXEC: in a new process, whose START may have come first */
    JOURNAL_SEARCHED = 1 << 2,      /* EXEC: the program is looked for in PATH */
    JOURNAL_NO_PRELOAD = 1 << 3,    /* EXEC: the new environment lacks the library */
    JOURNAL_NO_OPTION = 1 << 4,     /* EXEC: it lacks the option that names the folder */
    JOURNAL_WANTS_LEAKS = 1 << 5,   /* START: a LEAK_CHECK is due from this image and its forks */
};

struct journal_pid {
    uint32_t id;
    uint32_t namespace; /* the inode of the PID namespace in which `id` holds */
};

/* What tells a process from the others.  Whatever /proc would not say is 0. */
struct journal_writer {
    struct journal_pid own;
    struct journal_pid outer; /* in the enclosing namespace, where its parent may be */
    uint32_t start_time;      /* in clock ticks since boot; exec does not change it */
};

/* Nothing in a record is aligned. */
struct journal_header {
    uint32_t magic;
    uint32_t size;  /* of the whole record */
    uint64_t image; /* random; names one program in one process, which a process ID does not */
    struct journal_writer writer;
    uint32_t other; /* in a DEATH, a KILL or a spawned EXEC: whom it is about, in the writer's namespace */
    uint32_t unused;
    uint16_t type;
    uint16_t flags;
};

/* Followed by the module's build ID and its path, with no NUL. */
struct journal_frame {
    uint64_t address;
    uint64_t offset;
    uint32_t path_size;
    uint16_t build_id_size;
    uint16_t role; /* enum stack_role */
};

struct journal_reserve {
    uint64_t used; /* bytes of `records` that were claimed; more than it has, once it is full or unread */
    uint64_t loss; /* once a record has fitted in neither file: the errno with which the journal refused it */
    char records[JOURNAL_RESERVE_SIZE - 2 * sizeof(uint64_t)];
};
