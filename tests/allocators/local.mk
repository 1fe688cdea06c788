# Tests of the readers of jemalloc, tcmalloc and musl.
allocator_tests = tests/allocators/readers.sh tests/allocators/running.sh
TESTS += $(allocator_tests)
EXTRA_DIST += $(allocator_tests) \
	$(addprefix tests/allocators/, compare full-size redis-count scenes.c support.sh two_heaps.c unpack-seed)
