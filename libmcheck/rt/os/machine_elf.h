/* The processor's numbers in ELF files, for loading one. */
#pragma once

#include <elf.h>

#if defined(__x86_64__)
enum { MACHINE_ELF = EM_X86_64, MACHINE_ABSOLUTE = R_X86_64_64, MACHINE_RELATIVE = R_X86_64_RELATIVE };
#elif defined(__aarch64__)
enum { MACHINE_ELF = EM_AARCH64, MACHINE_ABSOLUTE = R_AARCH64_ABS64, MACHINE_RELATIVE = R_AARCH64_RELATIVE };
#endif
