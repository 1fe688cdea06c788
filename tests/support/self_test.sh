#!/usr/bin/env bash
# tap.sh itself: whatever should fail a check does.
# shellcheck disable=SC2016 # single quotes hold scripts for another shell
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# play SCRIPT: leaves its TAP in `tap`.
play() {
    bash -c ". \"\$SOURCE_DIR/tests/support/tap.sh\"; $1; finish" >tap
}

# gives PATTERN BODY [NAME=VALUE]
gives() {
    [ $# = 2 ] || export "${3?}"
    play "body() { $2; true; }; check it body"
    grep -Eq "$1" tap
}

fails_without_checks() {
    play true
    grep -q '^not ok' tap
}

fails_after_bad_setup() {
    play 'no-such-program; check it true'
    grep -q '^not ok' tap
}

check "true expectations pass" gives '^ok 1 - it$' \
    'echo 1 >f; expect_match f 1; expect_no_match f 2; expect_json f ". == 1"; expect_same 1 1; need bash'
while read -r body; do
    check "this fails: $body" gives '^not ok' "$body"
done <<'END'
expect_no_match missing word
echo word >f; expect_no_match f word
echo word >f; expect_no_match f '('
echo word >f; expect_match f ''
: >f; expect_json f true
echo '1 {' >f; expect_json f '. == 1'
expect_same '' ''
echo "$(fail inside)"
expect_equal 1 2 | cat
text=$(false; echo word)
no-such-program | cat
(exit 77)
END
check "a missing program is a skip" gives '^ok 1 - it # SKIP no-such-program' 'need no-such-program' CI=
check "but in CI a failure" gives '^not ok' 'need no-such-program' CI=true
check "a script with no checks fails" fails_without_checks
check "so does one whose setup failed" fails_after_bad_setup
finish
