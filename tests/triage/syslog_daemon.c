/* usage: syslog_daemon datagram|stream COMMAND...
 * In a mount namespace of its own, hides /dev and listens at /dev/log there.  It reads nothing until the
 * command has ended, and then prints each message that was queued, with a line "--" after it. */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
    static char message[1 << 16];
    if (count < 3 || unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "/dev", "tmpfs", 0, NULL) != 0)
        err(2, "cannot hide /dev");
    int is_stream = strcmp(words[1], "stream") == 0;
    int server = socket(AF_UNIX, (is_stream ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    if (bind(server, (struct sockaddr *)&address, sizeof address) != 0 ||
        (is_stream && listen(server, 8) != 0))
        err(2, "cannot listen");
    if (fork() == 0) {
        execvp(words[2], words + 2);
        err(2, "cannot run %s", words[2]);
    }
    wait(NULL);
    for (ssize_t size;
         (size = read(is_stream ? accept(server, NULL, NULL) : server, message, sizeof message)) > 0;)
        printf("%.*s\n--\n", (int)size, message);
    return 0;
}
