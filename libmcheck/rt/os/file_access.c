#include "libmcheck/rt/os/file_access.h"

#include "libmcheck/rt/os/os.h"

#include <sys/stat.h>

bool os_file_is_private(int descriptor)
{
    struct stat status = {0};
    return KERNEL(fstat, descriptor, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
           status.st_uid == (uid_t)KERNEL(geteuid);
}
