/* Code made at run time, with no unwind tables and a junk frame pointer, can allocate from a heap page. */
#include "tests/correct/check.h"

#include <sys/mman.h>

#if defined(__x86_64__)
/* push %rbp; mov %rdx,%rbp; call *%rsi; pop %rbp; ret */
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xd5, 0xff, 0xd6, 0x5d, 0xc3};
#else
/* stp x29,x30,[sp,#-16]!; mov x29,x2; blr x1; ldp x29,x30,[sp],#16; ret */
static const uint32_t code[] = {0xa9bf7bfd, 0xaa0203fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif

typedef void *trampoline(uintptr_t argument, void *function, uintptr_t frame_pointer);

int main(void)
{
    size_t page = getpagesize();
    for (int round = 0; round < 20; round++) {
        char *text = aligned_alloc(page, page);
        CHECK(text, "no page");
        memcpy(text, code, sizeof code);
        __builtin___clear_cache(text, text + sizeof code);
        CHECK(mprotect(text, page, PROT_READ | PROT_EXEC) == 0, "cannot make the page executable");
        trampoline *call = (trampoline *)text;
        uintptr_t junk[] = {0, 8, UINTPTR_MAX - 7, (uintptr_t)&round + (1 << 24)};
        for (int i = 0; i < 400; i++) {
            void *block = call(1 + i * 9, malloc, junk[i % 4]);
            CHECK(block, "malloc failed");
            call((uintptr_t)block, free, junk[i % 4]);
        }
        CHECK(mprotect(text, page, PROT_READ | PROT_WRITE) == 0, "cannot restore the page");
        free(text);
    }
    return 0;
}
