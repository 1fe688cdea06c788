/* The words of a report, for the library and the CLI alike.  The caller prints the stacks, since only it
 * knows whether there are symbols.  The finding may be damaged, and hold any bytes. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/text/text.h"

struct describer {
    struct text *text;
    void *context;
    /* Writes the frames, a line each.  Returns false, having written nothing, if there are none. */
    bool (*frames)(void *context, enum stack_role role, struct text *text);
    /* Writes the first frame as MODULE+0xOFFSET, or returns false likewise. */
    bool (*site)(void *context, enum stack_role role, struct text *text);
    /* Writes the first frame for the summary line, after a space; or nothing. */
    void (*place)(void *context, enum stack_role role, struct text *text);
    /* Writes whole lines to go just before the summary.  May be NULL. */
    void (*remarks)(void *context, struct text *text);
    const char *tool; /* NULL for libmcheck */
    uint32_t process; /* 0 if unknown */
    bool asan_compat;
    bool colour;
};

/* The whole report. */
void describe_finding(const struct finding *finding, const struct describer *describer);

/* Its first line alone, with the place at the end. */
void describe_briefly(const struct finding *finding, const struct describer *describer);

/* What happened, as part of a sentence: "1 byte was overwritten (00), found later, in free". */
void describe_event(const struct finding *finding, struct text *text);

/* Where `address` is: "0x2d is 0 bytes after the 13-byte block [0x20,0x2d)". */
void describe_position(uint64_t address, const struct block_record *block, struct text *text);

/* MODULE+0xOFFSET, as guard_site takes it, quoted if a shell or the option parser would split it. */
void describe_site(const char *module, uint64_t offset, struct text *text);

/* For damage that was found later: how to guard its block so that another run stops at the write. */
struct hunt {
    bool before; /* guard_side=before */
    bool exact;  /* guard_align=1 */
};

/* False if there is nothing to hunt. */
bool finding_hunt(const struct finding *finding, struct hunt *hunt);
