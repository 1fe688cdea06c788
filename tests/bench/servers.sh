#!/usr/bin/env bash
# usage: servers.sh LIBMCHECK LEVEL [TRIAL...]
# Runs Debian's servers and runtimes under libmcheck, on Unix sockets in a scratch folder, and fails on any
# report.  TRIAL: postgres, mariadb, redis, php, node, java, squashfs.  ROUNDS (5) is how many times
# PostgreSQL is timed beside glibc, and IMAGES (200) how many times mksquashfs runs.
# Needs: postgresql mariadb-server redis-server php-cli php-xml php-mbstring php-sqlite3 nodejs
# default-jdk-headless squashfs-tools.
set -euo pipefail
[ $# -ge 2 ] || { sed -n '2,7s/^# //p' "$0" >&2 && exit 2; }
level=$2
tree=$(realpath "$(dirname "$0")/../../libmcheck")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 777 "$scratch"
install -m 755 "$1" "$scratch/libmcheck.so"
shift 2
cd "$scratch"
ulimit -c 0

checked=(env LD_PRELOAD="$scratch/libmcheck.so" MCHECK_OPTIONS="level=$level:log_path=$scratch/report")
unprivileged=(env)
[ "$(id -u)" != 0 ] || unprivileged=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# start_server COMMAND...: in a trial's own shell, whose end stops it.
start_server() {
    "${unprivileged[@]}" "$@" >>server.log 2>&1 &
    server=$!
    trap 'kill "$server"; wait "$server"' EXIT
}

stop_server() {
    trap - EXIT
    kill "$server"
    wait "$server"
}

await() {
    for _ in {1..600}; do
        ! "$@" &>/dev/null || return 0
        kill -0 "$server"
        sleep 0.2
    done
    return 1
}

# timed NAME COMMAND...: appends the milliseconds that it took to the file NAME.
timed() {
    local start
    start=$(date +%s%3N)
    "${@:2}" &>>client.log
    echo $(($(date +%s%3N) - start)) >>"$1"
}

median() {
    sort -n "$1" | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

# postgres_round NAME LAUNCHER...
postgres_round() {
    start_server "${@:2}" postgres -D cluster -k "$scratch" -c listen_addresses= -c fsync=off -c autovacuum=off
    await pg_isready
    timed "load.$1" pgbench --initialize --scale=5 --quiet
    timed "select-only.$1" pgbench --select-only --client=4 --transactions=5000 --no-vacuum --random-seed=1
    timed "reindex.$1" psql -v ON_ERROR_STOP=1 -c 'REINDEX DATABASE postgres'
    stop_server
}

trial_postgres() {
    local versions=(/usr/lib/postgresql/*/bin) round phase
    export PATH=${versions[-1]}:$PATH PGHOST=$scratch PGUSER=bench PGDATABASE=postgres
    "${unprivileged[@]}" "${checked[@]}" initdb -D cluster -U bench --no-sync --auth=trust &>>client.log
    for ((round = 0; round < ${ROUNDS:-5}; round++)); do
        ((round % 2)) || postgres_round glibc env
        postgres_round libmcheck "${checked[@]}"
        ! ((round % 2)) || postgres_round glibc env
    done
    for phase in load select-only reindex; do
        awk -v phase=$phase -v ours="$(median $phase.libmcheck)" -v glibc="$(median $phase.glibc)" \
            'BEGIN { printf "postgres %-12s %6d ms, %.2f of glibc\n", phase, ours, ours / glibc }'
    done
}

trial_mariadb() {
    local where=(--no-defaults --socket="$scratch/mariadb.socket")
    "${unprivileged[@]}" mkdir tables
    start_server "${checked[@]}" /usr/sbin/mariadbd "${where[@]}" --datadir="$scratch/tables" --skip-networking \
        --skip-grant-tables --max-connections=600 --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=16M
    await mariadb-admin "${where[@]}" status
    mariadb-slap "${where[@]}" --concurrency=500 --number-of-queries=10000 --engine=innodb --auto-generate-sql \
        --auto-generate-sql-add-autoincrement --auto-generate-sql-load-type=key &>slap.log
    if grep -i 'error\|cannot' slap.log; then return 1; fi
    mariadb "${where[@]}" -Ne "SHOW STATUS LIKE 'Max_used_connections'"
    stop_server
}

redis_has_saved() {
    redis-cli -s redis.socket INFO persistence | grep -q 'rdb_bgsave_in_progress:0'
}

trial_redis() {
    start_server "${checked[@]}" redis-server --port 0 --unixsocket "$scratch/redis.socket" --dir "$scratch" --save ''
    await redis-cli -s redis.socket PING
    redis-benchmark -s redis.socket -q -n 60000 -r 50000 -d 200 -P 16 -t set,get,lpush,sadd,hset,zadd >>client.log &
    local load=$! saves=0
    while kill -0 $load 2>/dev/null; do
        redis-cli -s redis.socket BGSAVE >>client.log
        await redis_has_saved
        redis-cli -s redis.socket INFO persistence | grep -q 'rdb_last_bgsave_status:ok'
        saves=$((saves + 1))
    done
    wait $load
    stop_server
    redis-check-rdb dump.rdb >>client.log
    echo "redis saved $saves times under load"
}

same_as_glibc() {
    "$@" >expected
    "${checked[@]}" "$@" >actual
    [ -s expected ]
    cmp expected actual
}

# Its extensions are opened with RTLD_DEEPBIND, and USE_ZEND_ALLOC=0 sends every allocation to malloc.
trial_php() {
    cat >work.php <<'PHP'
<?php
$base = new SQLite3(":memory:");
$base->exec("CREATE TABLE t (text)");
for ($i = 0; $i < 3000; $i++) {
    $page = new DOMDocument();
    $page->loadXML("<a><b n='$i'>" . str_repeat("grün ", $i % 50) . "</b></a>");
    $base->exec("INSERT INTO t VALUES ('" . mb_strtoupper($page->textContent) . "')");
}
echo md5($base->querySingle("SELECT group_concat(text) FROM t")), "\n";
PHP
    same_as_glibc php work.php
    USE_ZEND_ALLOC=0 same_as_glibc php work.php
}

trial_node() {
    cat >work.js <<'JS'
const { Worker, isMainThread } = require("worker_threads");
const hash = require("crypto").createHash("sha1"), zlib = require("zlib");
for (let i = 0; i < 500; i++)
    hash.update(zlib.gunzipSync(zlib.gzipSync(JSON.stringify(Array.from({ length: i }, (_, n) => ({ n }))))));
console.log(hash.digest("hex"));
if (isMainThread) new Worker(__filename);
JS
    same_as_glibc node work.js
}

# The virtual machine relies on SIGSEGV for null checks, stack overflow and safepoints.
trial_java() {
    cat >Work.java <<'JAVA'
public class Work {
    static int descend(int depth) { return descend(depth + 1) + 1; }
    static int measure(int i) {
        String text = i % 1000 == 0 ? null : "x".repeat(i % 99);
        try { return text.length() + java.nio.ByteBuffer.allocateDirect(i % 500).capacity(); }
        catch (NullPointerException expected) { return 1; }
    }
    public static void main(String[] words) {
        System.out.println(java.util.stream.IntStream.range(0, 100000).parallel().map(Work::measure).sum());
        try { descend(0); } catch (StackOverflowError expected) { System.out.println("overflowed"); }
    }
}
JAVA
    same_as_glibc java Work.java
}

trial_squashfs() {
    local flags=(-noappend -quiet -no-progress -mkfs-time 0 -all-time 0 -processors 4 -mem 64M) image
    mksquashfs "$tree" expected.squashfs "${flags[@]}"
    for ((image = 0; image < ${IMAGES:-200}; image++)); do
        "${checked[@]}" MALLOC_TRIM_THRESHOLD_=0 MALLOC_TOP_PAD_=0 mksquashfs "$tree" actual.squashfs "${flags[@]}"
        cmp expected.squashfs actual.squashfs
    done
}

[ $# -gt 0 ] || set -- postgres mariadb redis php node java squashfs
failures=0
set +e
for trial; do
    (
        set -e
        "trial_$trial"
    )
    status=$?
    if [ $status = 0 ] && ! grep -qs 'ERROR: libmcheck' report.*; then
        echo "$trial at $level: no report"
    else
        echo "$trial at $level: FAILED"
        tail -n 15 ./*.log 2>/dev/null
        failures=$((failures + 1))
    fi
    cat report.* 2>/dev/null | head -n 80
    rm -f report.* ./*.log
done
[ $failures = 0 ]
