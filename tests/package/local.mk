# Tests of the public API, the installed product and the manual.
package_tests = tests/package/install.sh tests/package/link.sh tests/package/manual.sh tests/package/readme.sh
TESTS += $(package_tests)
EXTRA_DIST += $(package_tests) tests/package/objects.cc tests/package/scenes.c tests/package/support.sh \
	scripts/test-aarch64 scripts/test-release
