/* A finding: one misuse of the heap, as plain data.  The same bytes stand in the root record, where a core
 * has them, and in the journal that `heapward run` reads, so fields and numbers are only ever appended. */
#pragma once

#include "libmcheck/format/findings.def"

#include <stdbool.h>
#include <stdint.h>

#define KIND_CONSTANT(constant, ...) constant,

enum finding_kind {
    FINDING_NONE,
    LIBRARY_KINDS(KIND_CONSTANT) FINDING_KINDS, /* no `struct finding` has this kind or a later one */
    LAST_LIBRARY_KIND = FINDING_KINDS - 1,
    CLI_KINDS(KIND_CONSTANT) ALL_FINDING_KINDS
};

/* A row of findings.def. */
struct kind_facts {
    const char *name;
    bool damages_arena;
    const char *summary;
    const char *event;
};

/* For a number that is no kind, a row whose name is "unknown". */
const struct kind_facts *finding_kind(unsigned kind);

/* As in "heap-buffer-overflow". */
static inline const char *finding_kind_name(unsigned kind)
{
    return finding_kind(kind)->name;
}

/* What the process was doing when the misuse was noticed. */
enum moment {
    MOMENT_VERIFY, /* a check of the whole heap, on request or from outside */
    MOMENT_MALLOC,
    MOMENT_FREE,
    MOMENT_REALLOC,
    MOMENT_USABLE_SIZE,
    MOMENT_PURGE, /* freed memory was about to go back to the system */
    MOMENT_EXIT,
    MOMENT_FAULT,       /* an instruction faulted */
    MOMENT_STRING_CALL, /* a mem* or str* function was about to touch it */
    MOMENT_RESET,       /* a memory context was reset or deleted */
    MOMENTS
};

enum access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE };

/* Which functions made a block, and so which must release it. */
enum family { FAMILY_MALLOC, FAMILY_NEW, FAMILY_NEW_ARRAY, FAMILIES };

enum block_state { BLOCK_NONE, BLOCK_LIVE, BLOCK_FREE };

enum finding_flag {
    FINDING_AT_ACCESS = 1 << 0,         /* `stack` is the misuse itself, not a later check */
    FINDING_NEIGHBOUR_SUSPECT = 1 << 1, /* the neighbour, not `block`, may have done the damage */
    FINDING_INDIRECT = 1 << 2,          /* a leak that only other leaked blocks point to */
    FINDING_SAMPLED = 1 << 3,           /* caught because the block was in the guarded sample */
    FINDING_MARKED_ARENA = 1 << 4,      /* `arena` is corrupt because of this finding */
    FINDING_RUNS_ON = 1 << 5,           /* the damage may reach beyond `length` */
    FINDING_BYTES_WITHHELD = 1 << 6,    /* a report leaves out `bytes`; never stored */
    FINDING_FATAL = 1 << 7,             /* the process crashed of it */
    /* It crashed on the value in `bytes`, which it had read from `address`.  If `block` is unknown, so is
     * that place, and `address` is the value again. */
    FINDING_BAD_VALUE = 1 << 8,
    FINDING_BLOCK_INFERRED = 1 << 9,  /* `block` holds that value and was in use, but no read was traced */
    FINDING_KIND_INFERRED = 1 << 10,  /* the value is a fill that more than one kind of misuse can read */
    FINDING_SITE_SET_APART = 1 << 11, /* later blocks from the same site are kept from harming others */
};

enum { FINDING_BYTES = 16, FINDING_NAME_SIZE = 32, NO_ARENA = 0xffff };

struct block_record {
    uint64_t address;
    uint64_t size;         /* as requested */
    uint32_t allocated_at; /* stack numbers; 0 is unknown */
    uint32_t freed_at;
    uint8_t state;    /* enum block_state; BLOCK_NONE leaves the other fields meaningless */
    uint8_t family;   /* enum family */
    uint16_t arena;   /* or NO_ARENA */
    uint32_t context; /* the memory context's number, or 0 */
};

struct finding {
    uint8_t kind;         /* enum finding_kind */
    uint8_t moment;       /* enum moment */
    uint8_t access;       /* enum access */
    uint8_t given_family; /* in a mismatch, the family of the releasing call */
    uint16_t flags;       /* enum finding_flag */
    uint16_t arena;       /* or NO_ARENA */
    uint32_t thread;
    uint32_t stack;   /* where it was found; 0 is unknown */
    uint64_t address; /* the first bad byte, or the pointer that was passed */
    union {
        uint64_t length;       /* bytes damaged, accessed, or in both ranges of a copy */
        uint64_t given_size;   /* FINDING_SIZE_MISMATCH */
        uint64_t leaked_bytes; /* FINDING_LEAK */
    };
    union {
        uint64_t count;         /* times seen */
        uint64_t leaked_blocks; /* FINDING_LEAK */
    };
    uint8_t bytes[FINDING_BYTES]; /* the first damaged bytes, as found */
    struct block_record block;    /* the block that is blamed */
    struct block_record
        neighbour; /* a victim or a suspect of the damage, or the holder of an indirect leak */
    union {
        char function[FINDING_NAME_SIZE];  /* MOMENT_STRING_CALL: the one that was called */
        char structure[FINDING_NAME_SIZE]; /* FINDING_CORRUPT_METADATA: which of the allocator's it is */
    };
    char context[FINDING_NAME_SIZE]; /* the name of the block's memory context */
};

_Static_assert(sizeof(struct block_record) == 32, "block_record is stored in cores and journals");
_Static_assert(sizeof(struct finding) == 184, "finding is stored in cores and journals");

enum stack_role {
    STACK_FOUND,
    STACK_ALLOCATED,
    STACK_FREED,
    STACK_NEIGHBOUR_ALLOCATED,
    STACK_NEIGHBOUR_FREED,
    STACK_ROLES
};

/* The number of the stack that has this role. */
uint32_t finding_stack(const struct finding *finding, enum stack_role role);

/* The stack that best says where the finding is. */
enum stack_role finding_main_stack(const struct finding *finding);

/* Two findings are one bug if they agree in their kind, in these flags, and in the stacks for which the
 * function is true.  The library compares the stacks' addresses, and the CLI their names. */
enum { IDENTIFYING_FLAGS = FINDING_AT_ACCESS | FINDING_INDIRECT };
bool finding_is_identified_by(const struct finding *finding, enum stack_role role);
