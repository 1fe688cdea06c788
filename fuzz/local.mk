# The fuzzers' harnesses, which make check runs over their saved inputs.
