# The part of rt/ that knows stacks, modules and symbols.
