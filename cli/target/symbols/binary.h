/* Finds the file of a module on this machine, which may not be the one that the process ran on. */
#pragma once

#include "cli/target/symbols/elf_image.h"
#include "cli/target/target.h"

struct binary {
    char *path;
    GMappedFile *mapping;
    struct elf_image image;
};

struct binary_query {
    const char *path; /* as the process knew it, or NULL */
    bool is_executable;
    const struct elf_image *loaded; /* its headers in the core, or NULL */
    /* Without a build ID: whether a file's layout matches the process's mappings. */
    bool (*fits)(const void *context, const struct elf_image *image);
    const void *context;
    const struct segment *first; /* its first mapping, or NULL */
};

struct binary *binary_open(const char *path, GError **error);

/* Tries --exe, --sysroot, the path itself, and then the core's folder or a live process's own view.
 * `*other_build`, for the caller to free, is the first file that was there but is not this build. */
struct binary *binary_find(const struct target_source *source, const struct binary_query *query,
                           char **other_build);

void binary_free(void *file);
