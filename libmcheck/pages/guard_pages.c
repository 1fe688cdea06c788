#include "libmcheck/pages/guard_pages.h"

#include "libmcheck/pages/root.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack_step.h"

#include <sys/mman.h>

/* Asked anew for each heap, because it stops working when the program locks its memory.  An emulator may
 * accept advice and ignore it, so the proof is that the kernel cannot read the page. */
bool guard_advice_works(void)
{
    char *page = settings.guard_by_protection ? NULL : os_map(root.page_size);
    if (!page)
        return false;
    bool works = os_advise(page, root.page_size, MADV_GUARD_INSTALL) && !address_is_readable((uintptr_t)page);
    os_unmap(page, root.page_size);
    return works;
}

bool guard_prepare(struct heap *heap, char *start, size_t length)
{
    return !heap_books(heap)->guards_by_advice ||
           (guard_raise(heap, start, length) && os_commit(start, length));
}

bool guard_raise(struct heap *heap, char *start, size_t length)
{
    struct heap_books *books = heap_books(heap);
    if (books->guards_by_advice ? os_advise(start, length, MADV_GUARD_INSTALL) : os_decommit(start, length))
        return true;
    books->guards_failed =
        true; /* these pages stay open and keep their bytes, so they must not be used again */
    return false;
}

bool guard_lift(struct heap *heap, char *start, size_t length)
{
    if (heap_books(heap)->guards_by_advice)
        return os_advise(start, length, MADV_GUARD_REMOVE);
    return os_commit(start, length);
}
