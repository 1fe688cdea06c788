#include "cli/base/preload.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

char *preload_find(const char *name, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *relative = g_build_filename("..", "..", "lib", "heapward", name, NULL);
    g_autofree char *path = g_canonicalize_filename(relative, self);
    if (access(path, R_OK) != 0) {
        fail_errno(error, "this installation is incomplete: cannot read %s", path);
        return NULL;
    }
    return g_steal_pointer(&path);
}

/* The variable reaches every descendant, and musl's loader kills a program over a library that needs glibc.
 * But it ignores a file that it cannot find, and only glibc's loader expands ${PLATFORM}.  A shell or make
 * that expands it to nothing still names the library. */
static char *path_for_glibc_only(const char *library)
{
    g_autofree char *folder = g_path_get_dirname(library), *name = g_path_get_basename(library);
    g_autofree char *link = g_build_filename(folder, (const char *)getauxval(AT_PLATFORM), name, NULL);
    return g_file_test(link, G_FILE_TEST_IS_SYMLINK) ? g_build_filename(folder, "${PLATFORM}", name, NULL)
                                                     : g_strdup(library);
}

bool preload_prepend(char ***environment, const char *library, GError **error)
{
    if (strpbrk(library, " :"))
        return fail(error, "cannot preload '%s': move it to a path with no space or colon", library);
    const char *others = g_environ_getenv(*environment, "LD_PRELOAD");
    g_autofree char *path = path_for_glibc_only(library);
    g_autofree char *list = g_strjoin(":", path, others && *others ? others : NULL, NULL);
    *environment = g_environ_setenv(*environment, "LD_PRELOAD", list, TRUE);
    return true;
}

char *preload_option(const char *name, const char *value)
{
    const char *quote = strchr(value, '"') ? "'" : strpbrk(value, ":,' \t\n") ? "\"" : "";
    return g_strconcat(name, "=", quote, value, quote, NULL);
}

void preload_set_option(char ***environment, const char *variable, const char *name, const char *value)
{
    const char *earlier = g_environ_getenv(*environment, variable);
    g_autofree char *option = preload_option(name, value);
    g_autofree char *list = earlier && *earlier ? g_strjoin(":", earlier, option, NULL) : g_strdup(option);
    *environment = g_environ_setenv(*environment, variable, list, TRUE);
}
