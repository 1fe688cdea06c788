# Cores and live processes.
