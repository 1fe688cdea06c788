/* What Linux writes into the notes of a 64-bit core, described for any host. */
#pragma once

#include "cli/target/target.h"

#include <stddef.h>

/* NT_PRSTATUS.  The general registers follow, then a word that we do not use. */
struct status_note {
    int32_t signal_number, signal_code, signal_errno;
    int16_t current_signal;
    uint64_t pending_signals, blocked_signals;
    int32_t thread, parent, group, session;
    uint64_t times[8];
};

/* NT_PRPSINFO */
struct process_note {
    char state, state_letter, is_zombie, nice;
    uint64_t flags;
    uint32_t user, user_group;
    int32_t pid, parent, group, session;
    char name[16];
    char command[80];
};

/* The start of NT_SIGINFO. */
struct signal_note {
    int32_t number, error, code;
    union {
        uint64_t address;
        int32_t sender;
    };
};

/* NT_FILE: this, `count` entries, then as many paths. */
struct files_note {
    uint64_t count, page_size;
};

struct file_entry {
    uint64_t start, end, page_offset;
};

/* Our snapshots add a note of these entries, since a core lacks the pages that files can supply. */
#define RESIDENCY_NOTE_OWNER "HEAPWARD"
enum { RESIDENCY_NOTE = 0x52535331 }; /* "RSS1" */

struct residency_entry {
    uint64_t start, resident; /* a mapping's address, and its Rss in bytes */
};

_Static_assert(sizeof(struct status_note) == 112 && sizeof(struct process_note) == 136,
               "the kernel's layout");

enum { MAX_DWARF_REGISTERS = 32, NO_REGISTER = -1 };

struct architecture {
    enum machine machine;
    uint16_t elf_machine;
    const char *name;
    size_t register_count;
    int pc, stack_pointer, thread_pointer; /* indexes among the general registers */
    size_t vectors_offset, vectors_size;   /* in NT_FPREGSET */
    uint64_t signature_mask;               /* of a return address, if no note gives it */
    unsigned dwarf_count, dwarf_stack_pointer;
    uint8_t from_dwarf[MAX_DWARF_REGISTERS];
    uint8_t preserved[PRESERVED_REGISTERS]; /* by their DWARF numbers, none of which is 0 */
};

/* NULL for a machine that we do not know. */
const struct architecture *architecture_of(uint16_t elf_machine);
