# Logs for machines, and adding them up with cores and reports.
if WITH_CLI
TESTS += tests/triage/logs.sh tests/triage/triage.sh
endif
EXTRA_DIST += tests/bench/triage
EXTRA_DIST += $(addprefix tests/triage/, first-release.txt logs.sh syslog_daemon.c triage.sh worker.c worker.sh)
