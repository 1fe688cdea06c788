#include "libmcheck/rt/os/host.h"

#include "libmcheck/rt/os/kernel.h"

#include <sys/utsname.h>
#include <time.h>

void os_write_host_name(struct text *text)
{
    struct utsname names = {0};
    KERNEL(uname, &names);
    text_add(text, names.nodename);
}

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (unsigned)(month == 1 && is_leap_year);
}

/* gmtime_r takes a lock, and may read the time zone's file. */
void os_write_time(struct text *text)
{
    enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MONTHS = 12 };
    struct timespec now = {0};
    KERNEL(clock_gettime, CLOCK_REALTIME, &now);
    unsigned year = 1970, month = 0, day = (unsigned)(now.tv_sec / DAY),
             second = (unsigned)(now.tv_sec % DAY);
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        month = (month + 1) % MONTHS;
        year += month == 0;
    }
    text_format(text, "%u-%02u-%02uT%02u:%02u:%02u.%03ldZ", year, month + 1, day + 1, second / HOUR,
                second % HOUR / MINUTE, second % MINUTE, now.tv_nsec / 1000000);
}
