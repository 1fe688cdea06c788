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

bool guard_prepare(bool by_advice, char *start, size_t length)
{
    return by_advice ? guard_raise(true, start, length) && os_commit(start, length)
                     : os_prepare_to_split(start, length);
}

bool guard_raise(bool by_advice, char *start, size_t length)
{
    return by_advice ? os_advise(start, length, MADV_GUARD_INSTALL) : os_close_pages(start, length);
}

bool guard_lift(bool by_advice, char *start, size_t length)
{
    return by_advice ? os_advise(start, length, MADV_GUARD_REMOVE) : os_open_pages(start, length);
}
