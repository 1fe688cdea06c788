/* Checks of memory that the kernel touches.  What it reads, and what it writes whole, is checked before the
 * call; a buffer that it fills with as much as there is, afterwards.  A program may pass any pointer and
 * expect EFAULT, so nothing here reads memory that may not be there. */
#pragma once

#include "libmcheck/interpose/string_checks.h"

/* For a buffer of which the kernel may use only a part: one byte, unless it has faulted. */
#define SOME_OF(size) (call->faulted ? (size_t)(size) : min_size(size, 1))

/* All that the kernel reads of a sigset_t. */
enum { KERNEL_MASK_SIZE = 8 };

void check_input(struct string_call *call, const void *from, size_t size);
void check_output(struct string_call *call, void *to, size_t size);

void check_path(struct string_call *call, const char *path);
void check_paths(struct string_call *call, const char *first, const char *second);
/* For a call whose EFAULT we will not see. */
void check_path_once(struct string_call *call, const char *path);

/* For exec, posix_spawn and wait, which have wrappers of their own. */
void check_answer(const char *function, struct caller caller, void *to, size_t size);
void check_launch(const char *function, struct caller caller, const char *path, char *const *words,
                  char *const *environment);

/* All data that the program itself hands to a file or a socket passes through here: twice, if the call
 * faults. */
void check_sent(struct string_call *call, const void *from, size_t size);
void check_vector_sent(struct string_call *call, const struct iovec *pieces, size_t count);
void check_message_sent(struct string_call *call, const struct msghdr *message);
void check_messages_sent(struct string_call *call, struct mmsghdr *messages, size_t count);

void check_descriptor_sets(struct string_call *call, int count, void *in, void *out, void *odd);

/* Before and after a call that fills a buffer of `*size` bytes, and sets that to how many it had. */
void note_offer(struct string_call *call, const void *to, const socklen_t *size);
void check_offer(struct string_call *call, void *to, const socklen_t *size, ssize_t result);
void note_message_offer(struct string_call *call, struct msghdr *message);

/* Where bytes come from.  `offset` is negative for the descriptor's own. */
struct source {
    int descriptor, flags;
    off_t offset;
};

#define FROM_FILE(descriptor, offset) ((struct source){descriptor, 0, offset})
#define FROM_SOCKET(descriptor, flags) ((struct source){descriptor, flags, -1})

/* A buffer that is smaller than `size` is judged by the `result` bytes that came, or by those that would have
 * come but for a guard page. */
void check_filled(struct string_call *call, void *to, size_t size, ssize_t result);
void check_received(struct string_call *call, struct source source, void *to, size_t size, ssize_t result);
void check_vector_received(struct string_call *call, struct source source, const struct iovec *pieces,
                           size_t count, ssize_t result);
void check_message_received(struct string_call *call, struct source source, struct msghdr *message,
                            ssize_t result);
void check_messages_received(struct string_call *call, struct source source, struct mmsghdr *messages,
                             size_t count, int result);
void check_items_read(struct string_call *call, void *to, size_t size, size_t count, FILE *stream,
                      size_t result);

/* For syscall(), the transfers that a guard page could cut short with no error. */
void check_before_syscall(struct string_call *call, long number, long a, long b, long c);
void check_after_syscall(struct string_call *call, long number, long a, long b, long c, long d, long result);

enum { MOST_CALL_WORDS = 7 };

/* After an EFAULT from a call whose pointers we do not know.  Any word may be a stale register that only
 * happens to point at a guard page, so a guard is blamed only if the call gets past EFAULT once it is lifted.
 * Returns the last result. */
long retry_without_guards(struct string_call *call, void *function, const long words[MOST_CALL_WORDS]);

#define RETRY_IF_FAULTED(name, ...)                                                                \
    (result = unlikely(call->faulted) && !call->settled                                            \
                  ? (__typeof__(result))retry_without_guards(call, libc.name,                      \
                                                             (long[MOST_CALL_WORDS]){__VA_ARGS__}) \
                  : result)
