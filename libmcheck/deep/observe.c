#include "libmcheck/deep/observe.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/os_shared_file.h"
#include "libmcheck/rt/random.h"
#include "libmcheck/rt/unwind/stack_step.h"

#include <string.h>

enum { LONGEST_COMMAND = 4096, SMALLEST_PAGE = 4096 };

static struct experiment *experiment;
static struct observation *own;
static struct observation unshared; /* who this is; and `own`, if the file has no room */
static bool is_observed;
static size_t words;
static bool is_in_word;

#define ADD(field, value) __atomic_add_fetch(&(field), (value), __ATOMIC_RELAXED)

static uint64_t mix(uint64_t value)
{
    return random_next(&value);
}

/* Now, since the program may change its title or its root. */
void observe_start(struct experiment *shared)
{
    static char command[LONGEST_COMMAND];
    experiment = shared;
    long result = os_read_file("/proc/self/cmdline", command, sizeof command);
    size_t size = result > 0 ? (size_t)result : 0;
    for (size_t i = 0; i < size; i++)
        unshared.command_hash = mix(unshared.command_hash + (uint8_t)command[i]);
    unshared.command_size = (uint32_t)min_size(size, OBSERVED_TEXT);
    memcpy(unshared.command, command, unshared.command_size);
    os_read_link("/proc/self/exe", unshared.program, OBSERVED_TEXT - 1);
}

void observe_after_fork(void)
{
    own = NULL;
    words = 0;
    is_in_word = false;
}

static struct observation *observation(void)
{
    struct observation *record = __atomic_load_n(&own, __ATOMIC_RELAXED);
    if (likely(record))
        return record;
    /* Two threads may each make one.  The runner adds up all that have the same command. */
    uint32_t index = ADD(experiment->outcome.observed, 1) - 1;
    record = index < MOST_OBSERVED ? &experiment->observations[index] : &unshared;
    memmove(record, &unshared, offsetof(struct observation, aspects));
    record->process = os_process_id();
    __atomic_store_n(&own, record, __ATOMIC_RELAXED);
    return record;
}

uint64_t observe_allocation(uint64_t stack, size_t size)
{
    struct observation *record = observation();
    __atomic_store_n(&is_observed, true, __ATOMIC_RELAXED);
    ADD(record->aspects[ASPECT_ALLOCATIONS + stack % ALLOCATION_GROUPS], mix(stack + size));
    ADD(record->blocks, 1);
    return ADD(record->bytes, size);
}

/* A program may hand the kernel a bad address, and expect an error. */
static size_t readable_part(const char *bytes, size_t length)
{
    size_t done = 0;
    while (done < length && address_is_readable(align_down((uintptr_t)bytes + done, SMALLEST_PAGE)))
        done += SMALLEST_PAGE - ((uintptr_t)bytes + done) % SMALLEST_PAGE;
    return min_size(done, length);
}

void observe_output(const char *bytes, size_t length)
{
    if (!__atomic_load_n(&is_observed, __ATOMIC_RELAXED))
        return;
    uint64_t *aspects = observation()->aspects, all = 0, text = 0;
    for (const char *end = bytes + readable_part(bytes, length); bytes < end; bytes++) {
        uint8_t byte = (uint8_t)*bytes;
        uint64_t hash = mix(byte), *group = &aspects[ASPECT_WORDS + words % WORD_GROUPS];
        bool is_space = byte == ' ' || byte == '\n' || byte == '\t';
        all += hash;
        if (!is_space)
            *group = *group * 31 + hash;
        if (!is_space && (byte < '0' || byte > '9'))
            text += hash;
        words += is_space && is_in_word;
        is_in_word = !is_space;
    }
    ADD(aspects[ASPECT_BYTES], all);
    ADD(aspects[ASPECT_TEXT], text);
}

void observe_exit(int status)
{
    if (__atomic_load_n(&is_observed, __ATOMIC_RELAXED))
        observation()->aspects[ASPECT_ENDING] = mix((uint8_t)status);
}
