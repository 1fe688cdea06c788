#include "libmcheck/rt/os/system_log.h"

#include "libmcheck/rt/os/os.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static long send_by(int type, const char *header, const char *body, size_t size)
{
    static const struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    long descriptor = KERNEL(socket, AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return descriptor;
    /* On a stream, a NUL ends the message. */
    struct iovec parts[] = {
        {(void *)header, strlen(header)}, {(void *)body, size}, {(void *)"", type == SOCK_STREAM}};
    long result = KERNEL(connect, descriptor, &address, sizeof address);
    if (result == 0)
        KERNEL(sendmsg, descriptor, (&(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)}),
               MSG_NOSIGNAL);
    os_close((int)descriptor);
    return result;
}

void os_send_to_syslog(const char *header, const char *body, size_t size)
{
    if (send_by(SOCK_DGRAM, header, body, size) == -EPROTOTYPE)
        send_by(SOCK_STREAM, header, body, size);
}
