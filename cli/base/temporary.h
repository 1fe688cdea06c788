/* Files and folders that must not outlast the command, even if it has to give up (see exhaustion.h). */
#pragma once

/* Notes a path that has just been made. */
void temporary_add(const char *path);

/* Removes a noted path, with all that is under it, and forgets it. */
void temporary_remove(const char *path);

void temporary_remove_all(void);
