#include "libmcheck/rt/os/kernel.h"

#include "libmcheck/rt/os/machine_call.h"

long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    return machine_system_call(number, a, b, c, d, e, f);
}
