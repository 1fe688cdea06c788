/* Frames, and stacks of them.  A frame's strings are interned (g_intern_string): frames are copied by
 * value, never freed, and equal strings have equal pointers. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What is unknown is NULL or 0. */
struct frame {
    uint64_t address;     /* in the process */
    const char *module;   /* the path that the process saw */
    const char *build_id; /* in hexadecimal */
    uint64_t offset;      /* inside the instruction, less the load bias: what addr2line takes */
    const char *function; /* demangled */
    const char *symbol; /* the symbol table's name for it; if it was inlined, the plain one from the source */
    const char *file;
    const char *callee; /* the function that is called here, demangled */
    unsigned line;
    unsigned call_number; /* how many calls of `callee` come before this one in `function` */
    bool inlined;         /* into the next frame, which has the same offset */
};

/* Innermost frame first.  All zeros is the empty stack. */
struct call_stack {
    struct frame *frames;
    size_t count;
};

/* A frame with no symbols yet.  `module` may be NULL, and `build_id_size` 0. */
struct frame frame_at(uint64_t address, const char *module, const uint8_t *build_id, size_t build_id_size,
                      uint64_t offset);

/* "MODULE+0xOFFSET" without the module's folder, as guard_site takes it.  Interned. */
const char *frame_site(const struct frame *frame);

/* The function, or else the site.  Interned. */
const char *frame_name(const struct frame *frame);

/* Whether the code is libmcheck's or libmtrace's, which stand in a stack where they wrap a function. */
bool frame_is_ours(const struct frame *frame);

/* Whether the code is ours or the system's (libc, a packaged tool, an inline function of a system header). */
bool frame_is_system(const struct frame *frame);
bool path_is_system(const char *path);

void call_stack_append(struct call_stack *stack, const struct frame *frame);
struct call_stack call_stack_copy(const struct call_stack *stack);
void call_stack_clear(struct call_stack *stack);
#define AUTO_CALL_STACK __attribute__((cleanup(call_stack_clear))) struct call_stack

/* The frame to show a user: the innermost that is not the system's, or else the first.  NULL if empty. */
const struct frame *call_stack_own_frame(const struct call_stack *stack);
