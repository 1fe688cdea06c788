/* A plugin may hand one of our blocks to the own functions of jemalloc, tcmalloc or mimalloc, whose malloc we
 * have replaced.  Wrappers of those functions deal with our blocks, and pass the allocator's on. */
#pragma once

/* Makes modules that are loaded from now on bind to the wrappers. */
void private_functions_wrap(void);
