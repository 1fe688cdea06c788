/* The stack depot and the module table as they lie in memory, for the libraries and for readers of a core.
 *
 * The depot is a trie that grows outwards from the innermost frame: a stack's number is that of its
 * outermost node, and `inner` leads from there to the first frame.  Nothing is ever removed or moved, and
 * a node is complete before `node_count` covers it.  Number 0 means "unknown", for nodes and modules alike.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    STACK_LAYOUT_VERSION = 1,
    STACK_MAX_DEPTH = 256,
    STACK_NUMBER_BITS = 22,
    STACK_CHUNK_NODES = 1 << 13,
    STACK_CHUNKS = (1 << STACK_NUMBER_BITS) / STACK_CHUNK_NODES,
    MODULE_CHUNK_ENTRIES = 1 << 8,
    MODULE_CHUNKS = 1 << 6,
    MODULE_BUILD_ID_MAX = 32,
};

/* Set in a node's address while its module is unloaded, so that no walk matches it.  Readers mask it. */
#define STACK_ADDRESS_RETIRED ((uint64_t)1 << 63)

enum stack_rule_kind {
    STACK_RULE_SP,      /* the frame is measured from the stack pointer */
    STACK_RULE_BP,      /* or from the frame pointer; these two are the plain rules */
    STACK_RULE_NONE,    /* the outermost frame, or code without unwind data */
    STACK_RULE_SIGNAL,  /* the frame holds a signal's context */
    STACK_RULE_ODD,     /* too unusual for a plain rule: only libunwind can step over it */
    STACK_RULE_UNASKED, /* not worked out yet; only in innermost frames, and the only rule that changes */
};

/* How to step from a frame to its caller's.  Distances are in 8-byte words. */
struct stack_rule {
    uint16_t frame_words; /* from the base register to the caller's stack pointer */
    uint16_t return_word; /* from the base register to the return address; less than `frame_words` */
    uint8_t bp_below;     /* from the return address down to the saved frame pointer; 0 if not saved */
    uint8_t kind;
};

struct stack_node {
    /* A return address, or 1 more than the address of an interrupted instruction.  So `address - 1` always
     * lies in the instruction, and `address - 1 - bias` is what addr2line takes. */
    uint64_t address;
    uint64_t likely_outer; /* struct stack_node *: a guess at the calling frame, never 0 */
    struct stack_rule rule;
    uint16_t module;
    uint32_t number; /* this node's own */
    uint32_t inner;  /* less than `number`; 0 in a first frame */
};

enum module_state { MODULE_INCOMPLETE, MODULE_LOADED, MODULE_UNLOADED };

/* A module is entered when an address in it is first looked up, and stays after it is unloaded. */
struct loaded_module {
    uint64_t start, end;
    uint64_t bias;
    uint64_t path;         /* const char *: absolute where it could be made so, and ended by a NUL */
    uint64_t unwind_index; /* its .eh_frame_hdr, or 0 */
    uint32_t path_length;
    uint16_t number;
    uint8_t state;
    uint8_t build_id_length;
    uint8_t build_id[MODULE_BUILD_ID_MAX];
};

/* Node N is entry N % STACK_CHUNK_NODES of chunk N / STACK_CHUNK_NODES, and likewise for modules. */
struct stack_depot {
    uint32_t version;      /* 0 until the first node is added */
    uint32_t node_count;   /* the highest number in use */
    uint32_t module_count; /* the same; but an entry may be incomplete, and its chunk 0 */
    uint32_t reserved;
    uint64_t module_chunks[MODULE_CHUNKS]; /* struct loaded_module * */
    uint64_t node_chunks[STACK_CHUNKS];    /* struct stack_node * */
};

_Static_assert(sizeof(struct stack_node) == 32, "stored layout");
_Static_assert(offsetof(struct stack_node, module) == 22, "stored layout");
_Static_assert(offsetof(struct stack_node, inner) == 28, "stored layout");
_Static_assert(sizeof(struct loaded_module) == 80, "stored layout");
_Static_assert(offsetof(struct loaded_module, path) == 24, "stored layout");
_Static_assert(offsetof(struct loaded_module, build_id) == 48, "stored layout");
_Static_assert(offsetof(struct stack_depot, module_chunks) == 16, "stored layout");
_Static_assert(offsetof(struct stack_depot, node_chunks) == 528, "stored layout");
