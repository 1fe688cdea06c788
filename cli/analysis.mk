# Questions about a heap: top, leaks, why, diff and html.
