# The heap readers, and the commands that describe a heap.
