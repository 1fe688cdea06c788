# libmtrace.so.
