/* System calls for finding and mapping code.  The rules of os.h hold. */
#pragma once

#include "libmcheck/rt/base.h"

/* Puts a private copy of part of a file in place of whole pages that are mapped already. */
bool os_map_file_over(void *start, size_t length, int protection, int descriptor, size_t offset);

/* This and the next write a path of at most `size` bytes, with no NUL, and return its length or 0. */
size_t os_working_folder(char *path, size_t size);

/* The file that is mapped at `address`.  It only opens and reads, which a sandbox may refuse but not punish.
 */
size_t os_mapped_path(uintptr_t address, char *path, size_t size);

/* Asks the kernel whether a word can be read. */
bool address_is_readable(uintptr_t address);
