AC_PREREQ([2.69])
AC_INIT([heapward], [0.2.0])
AC_CONFIG_SRCDIR([cli/cmd/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host],
  [x86_64-*-linux-gnu | aarch64-*-linux-gnu], [],
  [AC_MSG_ERROR([heapward needs Linux and glibc on x86-64 or aarch64, not $host])])

AC_ARG_ENABLE([cli],
  [AS_HELP_STRING([--disable-cli], [build libmcheck and libmtrace alone, which need only libunwind])])
AC_ARG_ENABLE([debug],
  [AS_HELP_STRING([--enable-debug], [assert the allocator's invariants and its order of locks])])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
AC_PROG_LN_S
AC_PROG_SED
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([NM], [nm])
AC_CHECK_TOOL([OBJCOPY], [objcopy])

# Everything is looked for before anything is refused, so that one message names all that is missing.
lacking= packages=
# LACKS(WHAT, DEBIAN-PACKAGE)
m4_define([LACKS], [lacking="$lacking${lacking:+, }$1" packages="$packages $2"])
# NEEDS_MODULE(VARIABLE, MODULE, DEBIAN-PACKAGE)
m4_define([NEEDS_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [LACKS([$2], [$3])])])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config's macros are missing: install pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [LACKS([pkg-config], [pkg-config])])
AS_IF([test -z "$OBJCOPY"], [LACKS([objcopy], [binutils])])
NEEDS_MODULE([UNWIND], [libunwind-generic], [libunwind-dev])
PKG_CHECK_VAR([UNWIND_FOLDER], [libunwind-generic], [libdir])
library_packages=$packages

AS_IF([test "$enable_cli" != no], [
  NEEDS_MODULE([GLIB], [glib-2.0], [libglib2.0-dev])
  NEEDS_MODULE([DW], [libdw >= 0.188], [libdw-dev])
  NEEDS_MODULE([ELF], [libelf], [libelf-dev])
  NEEDS_MODULE([JANSSON], [jansson], [libjansson-dev])
  NEEDS_MODULE([ZSTD], [libzstd], [libzstd-dev])
  NEEDS_MODULE([LZ4], [liblz4], [liblz4-dev])
  NEEDS_MODULE([LZMA], [liblzma], [liblzma-dev])
  NEEDS_MODULE([ZLIB], [zlib], [zlib1g-dev])
  AC_CHECK_LIB([iberty], [cplus_demangle], [:], [LACKS([libiberty], [libiberty-dev])])
])
AC_SUBST([CLI_CFLAGS],
  ["$GLIB_CFLAGS $DW_CFLAGS $ELF_CFLAGS $JANSSON_CFLAGS $ZSTD_CFLAGS $LZ4_CFLAGS $LZMA_CFLAGS $ZLIB_CFLAGS"])
AC_SUBST([CLI_LIBS], ["$GLIB_LIBS $DW_LIBS $ELF_LIBS $JANSSON_LIBS $ZSTD_LIBS $LZ4_LIBS $LZMA_LIBS $ZLIB_LIBS"])

AS_IF([test -n "$lacking"], [
  AS_IF([test "$packages" != "$library_packages"], [hint="
Or, for the libraries without the heapward command, configure with --disable-cli."], [hint=])
  AC_MSG_ERROR([not found: $lacking
On Debian: apt-get install$packages$hint])
])

# What glibc's loader may put in place of ${PLATFORM}.
AS_CASE([$host_cpu], [x86_64], [PLATFORMS='x86_64 haswell xeon_phi'], [PLATFORMS=$host_cpu])
AS_IF([test "$host_cpu" = x86_64 && $CC -m32 -shared -nostdlib -x c /dev/null -o conftest.so 2>/dev/null],
  [PLATFORMS_32=i686])
AC_SUBST([PLATFORMS])
AC_SUBST([PLATFORMS_32])

AC_CHECK_HEADERS([sys/sdt.h], [],
  [AC_MSG_WARN([no sys/sdt.h (systemtap-sdt-dev), so libmcheck will have no USDT probes])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
  [have_cmocka=no; AC_MSG_NOTICE([no cmocka (libcmocka-dev), which only `make check' needs])])

AM_CONDITIONAL([WITH_CLI], [test "$enable_cli" != no])
AM_CONDITIONAL([WITH_TESTS], [test "$have_cmocka" = yes])
AS_IF([test "$enable_debug" = yes], [AC_SUBST([DEBUG_CPPFLAGS], [-DHEAPWARD_DEBUG=1])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
