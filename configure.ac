AC_PREREQ([2.69])
AC_INIT([heapward], [0.1.0])
AC_CONFIG_SRCDIR([cli/cmd/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
AC_PROG_LN_S
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([UNWIND], [libunwind-generic])
PKG_CHECK_MODULES([CLI], [glib-2.0 libdw >= 0.188 libelf jansson libzstd liblz4 liblzma zlib])
PKG_CHECK_MODULES([CMOCKA], [cmocka])
AC_CHECK_HEADERS([sys/sdt.h])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
