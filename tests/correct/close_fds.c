/* After a program closes all descriptors and reuses the numbers, nothing else reads, writes or closes them.
 */
#include "tests/correct/check.h"

#include <fcntl.h>
#include <sys/mman.h>

static void use_heap(void)
{
    static void *p[5000];
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 5000; i++)
            CHECK((p[i] = malloc(i % 1000 ? 16 + i % 500 : 1 << 20)), "malloc failed");
        for (int i = 0; i < 5000; i++)
            free(p[i]);
    }
}

static int daemon_like(void)
{
    use_heap();
    closefrom(3);
    for (int fd = 3; fd < 1024; fd++)
        dup2(0, fd); /* all share the parent's file and its offset */
    use_heap();
    for (int fd = 3; fd < 1024; fd++)
        CHECK(lseek(fd, 0, SEEK_CUR) == 0, "descriptor %d was used or closed", fd);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return daemon_like();
    int status, file = memfd_create("data", 0);
    CHECK(file >= 0 && !ftruncate(file, 4096), "no file");
    pid_t pid = fork();
    if (pid == 0) {
        dup2(file, 0);
        execl("/proc/self/exe", argv[0], "again", NULL);
        _exit(2);
    }
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid, "fork failed");
    CHECK(status == 0, "child ended with status %#x", status);
    CHECK(lseek(file, 0, SEEK_CUR) == 0 && lseek(file, 0, SEEK_END) == 4096, "the file was used during exit");
    return 0;
}
