/* C++'s operators new and delete.  The usual ones call malloc and free, so we just pass them on.  Those that
 * come with an allocator (jemalloc, libmcheck) do not, and are recorded here. */
#pragma once

/* After a dlclose, which may have taken a C++ runtime with it. */
void operators_forget(void);
