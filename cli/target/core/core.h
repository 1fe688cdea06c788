/* What stands behind a `struct target`, shared by the files that fill it in and those that answer from it. */
#pragma once

#include "cli/base/range.h"
#include "cli/target/core/core_file.h"
#include "cli/target/core/core_format.h"
#include "cli/target/symbols/elf_image.h"

/* Memory that is contiguous both in the process and here. */
struct piece {
    uint64_t start, end;
    const uint8_t *bytes;
};

/* One mapped part of a module.  Other mappings, even other modules, may lie between a program's parts. */
struct module_range {
    uint64_t start, end;
    uint64_t module_start;
};

struct file_mapping {
    uint64_t start, end, offset;
    const char *path;
};

/* From the auxiliary vector; 0 if unknown. */
struct startup {
    uint64_t entry, executable_name, vdso;
};

/* Answers that are worked out on first use, and so change behind a const target. */
struct caches {
    struct debug_session *session;
    GHashTable *globals; /* module -> GArray of its symbols */
    GHashTable *calls;   /* thread -> GArray of struct call */
};

struct core {
    struct target target;
    const struct architecture *architecture;
    struct core_file file;
    struct startup startup;
    struct note residency;           /* empty unless the core is one of our snapshots */
    uint64_t pointer_signature_mask; /* aarch64's pointer authentication, in return addresses */

    GArray *segments;      /* struct segment */
    GArray *pieces;        /* struct piece, in the core */
    GArray *module_pieces; /* struct piece, in the modules' files */
    GArray *file_mappings; /* struct file_mapping */
    GArray *threads;       /* struct thread */
    GArray *registers;     /* uint64_t, of all threads */
    GArray *modules;       /* struct target_module */
    GArray *module_ranges; /* struct module_range */
    GPtrArray *binaries;
    GPtrArray *warnings;
    GStringChunk *strings;
    struct symbols *symbols; /* NULL if no file may be opened */
    struct caches *caches;
};

static inline const struct core *core_of(const struct target *target)
{
    return (const struct core *)target;
}

/* A copy that lasts as long as the core. */
const char *core_keep(struct core *core, const char *text);

void core_warn(struct core *core, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The steps of opening, in order. */

/* Reads the program headers, and the notes through core_read_notes(). */
bool core_read_segments(struct core *core, GError **error);

/* False if they are damaged; what came before the damage is kept. */
bool core_read_notes(struct core *core, const uint8_t *bytes, size_t size);

/* With no `source`, looks at no file. */
bool core_find_modules(struct core *core, const struct target_source *source, GError **error);
