# Tests of libmcheck's heap, checks and reports.
