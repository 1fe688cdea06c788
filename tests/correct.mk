# Correct programs, which libmcheck must run unharmed.
