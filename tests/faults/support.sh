# shellcheck shell=bash
# Shared by the tests of faults.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cores.sh
. "$SOURCE_DIR/tests/support/cores.sh"
# shellcheck source=tests/run/support.sh
. "$SOURCE_DIR/tests/run/support.sh"

export ABORTED=134 FAULTED=139 SCENES=$SCRATCH/scenes
SUBJECT_SOURCE=$SOURCE_DIR/tests/faults/scenes.c
compile "$SCENES" "$SUBJECT_SOURCE" -O2 -fno-builtin -pthread
# A guard page would stop these bugs before they get as far as a crash, or as damage.
export MCHECK_OPTIONS=seed=1:sample_rate=0:guard_effort=0
