/* daemon ends its caller by a call to _exit that stays inside libc, so the leak check that the runner expects
 * of that process comes first.  The heap itself lives on in the child, and is checked there. */
#include "libmcheck/leaks/check.h"
#include "libmcheck/options/options.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <unistd.h>

EXPORT int daemon(int keeps_folder, int keeps_streams)
{
    if (journal_is_open() && options->detect_leaks)
        leaks_check_at_end(NULL, true);
    return NEXT(daemon)(keeps_folder, keeps_streams);
}
