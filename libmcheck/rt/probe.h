/* USDT probes, for bpftrace, perf and SystemTap.  libmcheck(7) lists them.  Each is one no-op instruction. */
#pragma once

#include "config.h"

#ifdef HAVE_SYS_SDT_H
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#define PROBE(...) STAP_PROBEV(libmcheck, __VA_ARGS__)
#else
#define PROBE(...) ((void)0)
#endif
