#include "cli/target/symbols/moved_files.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/base/path.h"

bool moved_files_check(const char *executable, const char *sysroot, GError **error)
{
    struct stat status;
    if (executable && stat(executable, &status) != 0)
        return fail_errno(error, "cannot open %s", executable);
    if (executable && !S_ISREG(status.st_mode))
        return fail(error, "--exe %s is not a file", executable);
    return !sysroot || g_file_test(sysroot, G_FILE_TEST_IS_DIR) ||
           fail(error, "--sysroot %s is not a folder", sysroot);
}

void moved_files_list(GPtrArray *places, const char *sysroot, const char *path)
{
    if (!sysroot)
        return;
    g_ptr_array_add(places, g_build_filename(sysroot, path, NULL));
    g_ptr_array_add(places, g_build_filename(sysroot, path_last_part(path), NULL));
    /* Only one of the two machines may have merged /lib into /usr/lib. */
    if (g_str_has_prefix(path, "/usr/"))
        g_ptr_array_add(places, g_build_filename(sysroot, path + strlen("/usr"), NULL));
    else
        g_ptr_array_add(places, g_build_filename(sysroot, "usr", path, NULL));
}
