# Tests of the public API, the installed product and the manual.
