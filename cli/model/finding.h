/* Blocks and findings as the CLI shows them: the library's plain records, with their stacks resolved. */
#pragma once

#include "cli/model/frame.h"
#include "libmcheck/format/describe.h"

struct resolved_block {
    uint64_t address;
    uint64_t size;
    enum block_state state; /* BLOCK_NONE where there is no block */
    struct call_stack allocated_at;
    struct call_stack freed_at;
};

/* What a program did, where that is the finding rather than a misuse of the heap. */
enum reaction {
    REACTION_NONE,
    REACTION_CRASH = FINDING_FAILURE_CRASH, /* after an allocation was made to fail */
    REACTION_HANG = FINDING_FAILURE_HANG,   /* likewise */
    REACTION_SIGNAL = FINDING_CRASH,        /* it died of `signal`, and no allocation was made to fail */
};

enum { FINGERPRINT_DIGITS = 16, FINGERPRINT_FUNCTION_DIGITS = 10, STATEMENT_DIGITS = 8 };

/* What a finding is known by from one run to the next.  The strings are interned hexadecimal digits. */
struct identity {
    /* Its first digits stand for the kind and the functions, and the rest for which of their calls it is.
     * It depends on nothing but the program's modules. */
    const char *fingerprint;
    /* Stands for the text of those calls' lines, which an edit elsewhere in the function does not change.
     * NULL if the source is not here. */
    const char *statement;
};

struct resolved_finding {
    struct finding facts;    /* `facts.count` is the total, once findings are merged */
    uint32_t process;        /* or 0 */
    uint32_t process_number; /* in a run, it tells apart processes with the same ID; or 0 */
    struct call_stack stack;
    struct resolved_block block;
    struct resolved_block neighbour;
    enum reaction reaction;
    int signal;
    struct call_stack failed_at; /* the allocation that was made to fail beforehand, if any */
    struct identity identity;    /* all NULL for the one that follows from the stacks */
    unsigned baseline_line; /* 1 more than the index of the fingerprint's rule that suppressed it, or 0 */
    GPtrArray *notes;       /* owned sentences that `facts` cannot express, shown after the report's own */
    GPtrArray *commands;    /* owned command lines, quoted for a shell, that hit it */
    const char
        *hunt_command; /* interned, or NULL: what will name the writer of damage that was found later */
};

/* Appends the frames of stack `number`, which is not 0. */
typedef void stack_resolver(void *context, uint32_t number, struct call_stack *stack);

/* `resolve` may be NULL, for an allocator that keeps no stacks. */
struct resolved_block resolved_block_from(const struct block_record *record, stack_resolver *resolve,
                                          void *context);
void resolved_block_clear(struct resolved_block *block);

struct resolved_finding *resolved_finding_new(const struct finding *facts, stack_resolver *resolve,
                                              void *context);
void resolved_finding_free(struct resolved_finding *finding);
void resolved_finding_note(struct resolved_finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An empty list that owns its `struct resolved_finding`s. */
GPtrArray *finding_list_new(void);

/* Any kind of findings.def, and its name, such as "double-free". */
enum finding_kind resolved_finding_kind_number(const struct resolved_finding *finding);
const char *resolved_finding_kind(const struct resolved_finding *finding);

/* As with strchr, the result may be changed if `finding` may. */
struct call_stack *resolved_finding_stack(const struct resolved_finding *finding, enum stack_role role);

/* The stack that best says where the fault is. */
const struct call_stack *resolved_finding_main_stack(const struct resolved_finding *finding);

/* Of the stacks that identify the finding (finding_is_identified_by), number `index`.  NULL past the last. */
const struct call_stack *resolved_finding_identifying_stack(const struct resolved_finding *finding,
                                                            unsigned index);

struct identity resolved_finding_identity(const struct resolved_finding *finding);
const char *resolved_finding_fingerprint(const struct resolved_finding *finding);
