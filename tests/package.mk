# Tests of the public API, the installed product and the manual.
package_test_scripts = tests/package/install.sh tests/package/link.sh tests/package/manual.sh tests/package/readme.sh
TESTS += $(package_test_scripts)
EXTRA_DIST += $(package_test_scripts) tests/package/objects.cc tests/package/scenes.c tests/package/support.sh \
	tests/support/emulate.c tests/support/emulated-skips scripts/test-aarch64 scripts/test-release
