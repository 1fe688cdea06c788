/* The notes of a core that we write, as the kernel would have written them. */
#pragma once

#include "cli/target/live/tracee.h"

/* `mappings` is as from proc_mappings(). */
GByteArray *core_make_notes(const struct stopped_process *process, const GArray *mappings, GError **error);

#if defined(__x86_64__)
#define HOST_ELF_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_ELF_MACHINE EM_AARCH64
#else
#define HOST_ELF_MACHINE EM_NONE
#endif
