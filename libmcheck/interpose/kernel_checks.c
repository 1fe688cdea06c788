#include "libmcheck/interpose/kernel_checks.h"

#include "libmcheck/deep/experiment.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/file_backlog.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>

/* After an EFAULT, even a pointer into no block may be at a guard page: the block may be long gone. */
HOT_INLINE void check_buffer(struct string_call *call, const void *start, size_t size, enum access access)
{
    size_t room = access_room(start);
    if (unlikely(size > room || (call->faulted && room == SIZE_MAX)))
        bounds_report(call, start, size, room, access);
}

void check_input(struct string_call *call, const void *from, size_t size)
{
    check_buffer(call, from, size, ACCESS_READ);
}

void check_output(struct string_call *call, void *to, size_t size)
{
    check_buffer(call, to, size, ACCESS_WRITE);
}

void check_sent(struct string_call *call, const void *from, size_t size)
{
    check_buffer(call, from, size, ACCESS_READ);
    if (unlikely(experiment_is_active) && !call->faulted)
        experiment_sent(from, size, call->function, &call->caller);
}

/* Whether the bytes lie in the frames of the call's last few callers, which saves asking the kernel. */
static bool is_on_stack(const struct string_call *call, const void *start, size_t size)
{
    const size_t reach = 16 * KIB;
    return size <= reach && (uintptr_t)start - call->caller.sp <= reach - size;
}

static bool can_read(const struct string_call *call, const void *start, size_t size)
{
    size_t room = access_room(start), page_size = os_page_size();
    uintptr_t page = align_down((uintptr_t)start, page_size), end = (uintptr_t)start + size;
    if (size == 0 || size > room || end < page)
        return false;
    if (room != SIZE_MAX || is_on_stack(call, start, size))
        return true;
    while (page < end && address_is_readable(page))
        page += page_size;
    return page >= end;
}

/* Checks a structure that leads to other memory, and says whether we may look inside. */
static bool check_structure(struct string_call *call, const void *start, size_t size)
{
    check_input(call, start, size);
    return !call->settled && can_read(call, start, size);
}

void check_path(struct string_call *call, const char *path)
{
    if (access_room(path) == SIZE_MAX)
        check_input(call, path, 1);
    else
        check_string(call, path, PATH_MAX); /* the kernel reads no more */
}

void check_paths(struct string_call *call, const char *first, const char *second)
{
    check_path(call, first);
    check_path(call, second);
}

void check_path_once(struct string_call *call, const char *path)
{
    call->faulted = access_room(path) == SIZE_MAX && !can_read(call, path, 1);
    check_path(call, path);
}

static void check_string_list(struct string_call *call, char *const *list)
{
    for (; list && check_structure(call, list, sizeof *list) && *list; list++)
        check_string(call, *list, SIZE_MAX);
}

void check_launch(const char *function, struct caller caller, const char *path, char *const *words,
                  char *const *environment)
{
    struct string_call call = {.function = function, .caller = caller, .guards_only = !settings.full_checks};
    check_path(&call, path);
    check_string_list(&call, words);
    check_string_list(&call, environment);
}

void check_answer(const char *function, struct caller caller, void *to, size_t size)
{
    struct string_call call = {.function = function, .caller = caller, .guards_only = !settings.full_checks};
    call.faulted = to && access_room(to) == SIZE_MAX && !can_read(&call, to, 1);
    check_output(&call, to, size);
}

void check_vector_sent(struct string_call *call, const struct iovec *pieces, size_t count)
{
    if (count <= IOV_MAX && check_structure(call, pieces, ITEMS(pieces, count)))
        for (size_t i = 0; i < count; i++)
            check_sent(call, pieces[i].iov_base, pieces[i].iov_len);
}

void check_message_sent(struct string_call *call, const struct msghdr *message)
{
    if (!check_structure(call, message, sizeof *message))
        return;
    check_input(call, message->msg_name, min_size(message->msg_namelen, sizeof(struct sockaddr_storage)));
    check_input(call, message->msg_control, message->msg_controllen);
    check_vector_sent(call, message->msg_iov, message->msg_iovlen);
}

void check_messages_sent(struct string_call *call, struct mmsghdr *messages, size_t count)
{
    count = min_size(count, IOV_MAX);
    if (check_structure(call, messages, ITEMS(messages, count)))
        for (size_t i = 0; i < count; i++)
            check_message_sent(call, &messages[i].msg_hdr);
}

/* The kernel goes no further than its own table of descriptors, whatever `count` is. */
void check_descriptor_sets(struct string_call *call, int count, void *in, void *out, void *odd)
{
    size_t size = count > 0 ? SOME_OF(align_up((size_t)count, LONG_BIT) / CHAR_BIT) : 0;
    check_output(call, in, size);
    check_output(call, out, size);
    check_output(call, odd, size);
}

void note_offer(struct string_call *call, const void *to, const socklen_t *size)
{
    if (to && check_structure(call, size, sizeof *size) && !call->faulted)
        call->offered = *size;
}

void check_offer(struct string_call *call, void *to, const socklen_t *size, ssize_t result)
{
    if (call->offered > 0)
        check_filled(call, to, call->offered, result < 0 ? result : (ssize_t)*size);
}

void note_message_offer(struct string_call *call, struct msghdr *message)
{
    if (check_structure(call, message, sizeof *message))
        note_offer(call, message->msg_name, &message->msg_namelen);
}

void check_filled(struct string_call *call, void *to, size_t size, ssize_t result)
{
    if (result >= 0)
        check_output(call, to, min_size(size, (size_t)result));
    else if (call->faulted && bounds_find_guard(to, size, access_room(to)))
        check_output(call, to, size);
}

/* The kernel stops short, with no error, if it meets a guard page after it has copied something. */
static COLD void check_cut_short(struct string_call *call, struct source source, void *to, size_t size,
                                 size_t filled)
{
    if (source.flags & (MSG_OOB | MSG_PEEK) || !bounds_find_guard(to, size, access_room(to)))
        return;
    size_t backlog =
        os_file_backlog(source.descriptor, source.offset < 0 ? -1 : source.offset + (off_t)filled);
    check_output(call, to, filled + min_size(size - filled, backlog));
}

void check_received(struct string_call *call, struct source source, void *to, size_t size, ssize_t result)
{
    if (likely(size <= access_room(to) && !call->faulted))
        return;
    /* With this flag TCP discards what it counts. */
    if (source.flags & MSG_TRUNC && !call->faulted)
        return;
    check_filled(call, to, size, result);
    if (!call->settled && result >= 0 && (size_t)result < size)
        check_cut_short(call, source, to, size, (size_t)result);
}

void check_vector_received(struct string_call *call, struct source source, const struct iovec *pieces,
                           size_t count, ssize_t result)
{
    if ((result < 0 && !call->faulted) || count > IOV_MAX ||
        !check_structure(call, pieces, ITEMS(pieces, count)))
        return;
    for (size_t i = 0; i < count; i++) {
        check_received(call, source, pieces[i].iov_base, pieces[i].iov_len, result);
        if (result < 0)
            continue;
        if ((size_t)result < pieces[i].iov_len)
            return;
        result -= (ssize_t)pieces[i].iov_len;
        source.offset += source.offset < 0 ? 0 : (off_t)pieces[i].iov_len;
    }
}

void check_message_received(struct string_call *call, struct source source, struct msghdr *message,
                            ssize_t result)
{
    if ((result < 0 && !call->faulted) || !check_structure(call, message, sizeof *message))
        return;
    check_offer(call, message->msg_name, &message->msg_namelen, result);
    check_filled(call, message->msg_control, message->msg_controllen, result < 0 ? result : SSIZE_MAX);
    check_vector_received(call, source, message->msg_iov, message->msg_iovlen, result);
}

void check_messages_received(struct string_call *call, struct source source, struct mmsghdr *messages,
                             size_t count, int result)
{
    /* A fault after the first message is kept for the next call, which may be given other buffers. */
    count = result >= 0 ? (size_t)result : call->faulted ? min_size(count, IOV_MAX) : 0;
    for (size_t i = 0; i < count && check_structure(call, &messages[i], sizeof *messages); i++)
        check_message_received(call, source, &messages[i].msg_hdr,
                               result < 0 ? result : (ssize_t)messages[i].msg_len);
}

void check_items_read(struct string_call *call, void *to, size_t size, size_t count, FILE *stream,
                      size_t result)
{
    call->faulted = unlikely(result < count) && errno == EFAULT && stream->_flags & _IO_ERR_SEEN;
    if (call->faulted)
        check_filled(call, to, saturating_product(size, count), -1);
    else if (!call->guards_only)
        check_written(call, to, size * result);
}

/* Calls that correct programs make on memory that may be gone.  libunwind asks whether a page is readable by
 * writing its first byte, and Abseil by passing it as a signal mask; a futex is woken after its waiter may
 * have freed it. */
static bool expects_a_fault(long number, long b, long c)
{
    return number == SYS_futex   ? (b & FUTEX_CMD_MASK) == FUTEX_WAKE
           : number == SYS_write ? c == 1 && is_aligned((size_t)b, os_page_size())
                                 : number == SYS_rt_sigprocmask || number == SYS_process_vm_readv;
}

void check_before_syscall(struct string_call *call, long number, long a, long b, long c)
{
    if (expects_a_fault(number, b, c))
        call->settled = true;
    else if (number == SYS_write || number == SYS_pwrite64 || number == SYS_sendto)
        check_sent(call, (const void *)b, (size_t)c);
    else if (number == SYS_writev || number == SYS_pwritev)
        check_vector_sent(call, (const struct iovec *)b, (size_t)(int)c);
    else if (number == SYS_getrandom)
        check_output(call, (void *)a, (size_t)b);
}

void check_after_syscall(struct string_call *call, long number, long a, long b, long c, long d, long result)
{
    struct source source = FROM_FILE((int)a, number == SYS_pread64 || number == SYS_preadv ? d : -1);
    if (number == SYS_read || number == SYS_pread64)
        check_received(call, source, (void *)b, (size_t)c, result);
    else if (number == SYS_recvfrom)
        check_received(call, FROM_SOCKET((int)a, (int)d), (void *)b, (size_t)c, result);
    else if (number == SYS_readv || number == SYS_preadv)
        check_vector_received(call, source, (const struct iovec *)b, (size_t)(int)c, result);
    else if (number == SYS_recvmsg)
        check_message_received(call, FROM_SOCKET((int)a, (int)c), (struct msghdr *)b, result);
    else if (number == SYS_getdents64)
        check_filled(call, (void *)b, (unsigned)c, result);
}

/* Lifts the guard page that `word` points into, or that follows its block. */
static bool lift_suspect(long word, struct finding *finding)
{
    const char *start = (const char *)word;
    size_t room = access_room(start);
    const char *guard = bounds_find_guard(start, room == SIZE_MAX ? 1 : SIZE_MAX, room);
    return guard && bounds_lift_guard(guard, finding);
}

long retry_without_guards(struct string_call *call, void *function, const long words[MOST_CALL_WORDS])
{
    enum { INNER_WORDS = 8 }; /* of a structure that an argument points to, which may be pointers too */
    long (*retry)(long, ...) = function;
    struct finding finding;
    for (size_t i = 0; i < (size_t)MOST_CALL_WORDS * (1 + INNER_WORDS); i++) {
        long word = words[i % MOST_CALL_WORDS];
        if (i >= MOST_CALL_WORDS) {
            const long *inner = (const long *)((uintptr_t)word + (i / MOST_CALL_WORDS - 1) * sizeof(long));
            word = is_aligned((uintptr_t)inner, sizeof *inner) && can_read(call, inner, sizeof *inner)
                       ? *inner
                       : 0;
        }
        if (!lift_suspect(word, &finding))
            continue;
        errno = 0;
        long result = retry(words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
        if (errno != EFAULT) {
            bounds_report_finding(call, &finding);
            return result;
        }
    }
    return -1;
}
