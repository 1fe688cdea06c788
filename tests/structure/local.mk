# The direction of includes, and the symbols that libmcheck.so imports and exports.
TESTS += tests/structure/structure.sh
EXTRA_DIST += tests/structure/structure.sh tests/structure/exports tests/structure/imports
