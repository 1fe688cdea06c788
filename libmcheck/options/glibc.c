#include "libmcheck/options/glibc.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/text/option.h"

#include <malloc.h>

#define TUNABLE_PREFIX "glibc.malloc."
#define LARGEST_MMAP_THRESHOLD (32 * MIB)

enum { LARGEST_MXFAST = 160 };

struct environment_switch {
    int parameter;
    const char *variable, *tunable;
};

static const struct environment_switch check_switch = {M_CHECK_ACTION, "MALLOC_CHECK_",
                                                       TUNABLE_PREFIX "check="};

static const struct environment_switch other_switches[] = {
    {M_PERTURB, "MALLOC_PERTURB_", TUNABLE_PREFIX "perturb="},
    {M_ARENA_MAX, "MALLOC_ARENA_MAX", TUNABLE_PREFIX "arena_max="},
    {M_TRIM_THRESHOLD, "MALLOC_TRIM_THRESHOLD_", TUNABLE_PREFIX "trim_threshold="},
    {M_TOP_PAD, "MALLOC_TOP_PAD_", TUNABLE_PREFIX "top_pad="},
    {M_MMAP_THRESHOLD, "MALLOC_MMAP_THRESHOLD_", TUNABLE_PREFIX "mmap_threshold="},
    {M_MMAP_MAX, "MALLOC_MMAP_MAX_", TUNABLE_PREFIX "mmap_max="},
};

static int check_action = CHECK_ACTION_UNSET;

int glibc_check_action(void)
{
    return __atomic_load_n(&check_action, __ATOMIC_RELAXED);
}

static void store(size_t *tunable, int64_t value)
{
    __atomic_store_n(tunable, (size_t)value == AUTOMATIC ? SIZE_MAX : (size_t)value, __ATOMIC_RELAXED);
}

bool glibc_set_parameter(struct settings *target, int parameter, int64_t value)
{
    switch (parameter) {
    case M_CHECK_ACTION:
        __atomic_store_n(&check_action, (int)value & (CHECK_PRINTS | CHECK_HALTS | CHECK_BRIEFLY),
                         __ATOMIC_RELAXED);
        return true;
    case M_PERTURB:
        store(&target->perturb, value & UINT8_MAX);
        return true;
    case M_ARENA_MAX:
        if (value > 0)
            store(&target->arena_max, value);
        return true;
    case M_TRIM_THRESHOLD:
        store(&target->trim_threshold, value);
        return true;
    case M_TOP_PAD:
        store(&target->top_pad, value);
        return true;
    case M_MMAP_THRESHOLD:
        if ((size_t)value > LARGEST_MMAP_THRESHOLD)
            return false;
        store(&target->mmap_threshold, value);
        return true;
    case M_MMAP_MAX:
        store(&target->mmap_max, value > 0 ? value : 0);
        return true;
    case M_MXFAST:
        return (size_t)value <= LARGEST_MXFAST;
    default:
        return true; /* glibc too accepts what it does not know */
    }
}

static size_t length_to_colon(const char *text)
{
    size_t length = 0;
    while (text[length] && text[length] != ':')
        length++;
    return length;
}

/* A tunable overrides the variable, and a later one an earlier. */
static const char *find_value(const struct environment_switch *wanted)
{
    const char *value = os_environment(wanted->variable);
    for (const char *pair = os_environment("GLIBC_TUNABLES"); pair && *pair; pair += *pair == ':') {
        value = string_after_prefix(pair, wanted->tunable) ?: value;
        pair += length_to_colon(pair);
    }
    return value;
}

enum level glibc_level(void)
{
    const char *value = find_value(&check_switch);
    if (!value || value[0] < '0' || value[0] > '9')
        return LEVEL_FAST;
    glibc_set_parameter(NULL, M_CHECK_ACTION, value[0] - '0'); /* only the first digit counts */
    return value[0] == '0' ? LEVEL_FAST : LEVEL_FULL;
}

void glibc_read_environment(struct settings *chosen)
{
    for (size_t i = 0; i < COUNT_OF(other_switches); i++) {
        const char *value = find_value(&other_switches[i]);
        if (!value)
            continue;
        bool negative = *value == '-';
        uint64_t number;
        if (parse_number(value + negative, length_to_colon(value + negative), &number))
            glibc_set_parameter(chosen, other_switches[i].parameter, (int64_t)(negative ? -number : number));
    }
}
