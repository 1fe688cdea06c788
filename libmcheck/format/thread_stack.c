#include "libmcheck/format/thread_stack.h"

/* The ABI has the thread pointer point to itself; glibc repeats it two words on. */
struct descriptor_head {
    uint64_t thread_pointer;
    uint64_t module_table;
    uint64_t self;
} __attribute__((packed, may_alias));

enum { DESCRIPTOR_ALIGNMENT = 64 };

uint64_t thread_descriptor_in(const void *top, uint64_t end)
{
    for (size_t offset = 0; offset < THREAD_DESCRIPTOR_REACH; offset += DESCRIPTOR_ALIGNMENT) {
        const struct descriptor_head *head = (const void *)((const char *)top + offset);
        uint64_t address = end - THREAD_DESCRIPTOR_REACH + offset;
        if (head->thread_pointer == address && head->self == address && head->module_table != 0)
            return address;
    }
    return 0;
}
