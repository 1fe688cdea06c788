#include "cli/base/units.h"

#include <glib.h>
#include <inttypes.h>

enum { UNIT_STEP = 1024, DIGITS_IN_GROUP = 3 };

struct human human_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= UNIT_STEP - 0.5; value /= UNIT_STEP)
        unit++;
    struct human result;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0 && value < 99.95, value, units[unit]);
    return result;
}

struct human human_count(uint64_t count)
{
    struct human digits, result = {{0}};
    int length = g_snprintf(digits.text, sizeof digits.text, "%" PRIu64, count);
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % DIGITS_IN_GROUP == 0)
            result.text[to++] = ',';
        result.text[to++] = digits.text[from];
    }
    return result;
}

static struct human with_sign(int64_t change, struct human (*format)(uint64_t))
{
    uint64_t magnitude = change < 0 ? -(uint64_t)change : (uint64_t)change;
    const char *sign = change < 0 ? "-" : change > 0 ? "+" : "";
    struct human result;
    g_snprintf(result.text, sizeof result.text, "%s%s", sign, format(magnitude).text);
    return result;
}

struct human human_size_change(int64_t bytes)
{
    return with_sign(bytes, human_size);
}

struct human human_count_change(int64_t count)
{
    return with_sign(count, human_count);
}
