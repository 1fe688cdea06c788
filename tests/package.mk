# Tests of the public API, the installed product and the manual.
package_test_scripts = tests/package/link.sh
EXTRA_DIST += $(package_test_scripts) tests/package/objects.cc tests/package/scenes.c
