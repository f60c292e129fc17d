/* tests/fuzz/vocabulary.h: the words and requests from which tests/fuzz/commands.c draws. */
#pragma once

/* clang-format off */
/* Most are named after a group of commands, which prefer them, so that few requests end in WRONGTYPE. */
static const char *const keys[] = {
    "string", "bitmap", "hyperloglog", "list", "hash", "set", "sorted-set", "stream", "events", ""};

/* None lies where SETRANGE or SETBIT would accept it and fill megabytes. */
static const char *const numbers[] = {
    "0", "1", "2", "3", "-1", "-2", "10", "200", "-200", "1000", "9000", "1000500", "0.01", "1.5", "(1", "inf",
    "-inf", "nan", "1e308", "4294967296", "-2147483648", "281474976710656", "4611686018427387904",
    "9223372036854775807", "-9223372036854775807", "-9223372036854775808", "18446744073709551615"};

static const char *const values[] = {
    "x", "y", "z", "1", "-7", "", "\r\n", "*", "[x", "(z", "a*", "#", "*->x",
    "a value that is long enough to be kept apart from the short ones, which are packed together"};

static const char *const ids[] = {
    "*", "0", "1-1", "2-*", "5", "1000000-0", "1000000-1", "(1-1", "$", ">", "+", "-",
    "18446744073709551615-18446744073709551615"};

static const char *const options[] = {
    "nx", "xx", "gt", "lt", "ch", "incr", "get", "keepttl", "persist", "ex", "px", "exat", "pxat", "fnx", "fxx",
    "ifeq", "ifne", "left", "right", "before", "after", "min", "max", "sum", "count", "rank", "maxlen", "minid",
    "limit", "rev", "byscore", "bylex", "withscores", "withvalues", "novalues", "weights", "aggregate", "match",
    "type", "replace", "db", "store", "by", "alpha", "desc", "bit", "byte", "and", "not", "xor", "len", "idx",
    "~", "=", "nomkstream", "noack", "justid", "force", "idle", "time", "retrycount", "lastid", "entriesread",
    "entriesadded", "maxdeletedid", "full", "async", "on", "off", "yes", "no", "skip", "error", "write"};

static const char *const rules[] = {
    "on", "off", "nopass", "reset", "+@all", "-@write", "-@blocking", "-exec", "~*", "%R~list", "resetkeys", "&*",
    "resetchannels", "(~s* +@all)"};

/* A capital stands for a word of one of the lists above, and C for a whole request. Any other request comes
 * from the catalog; these are the ones that chance would seldom spell. */
static const char *const templates[] = {
    "multi", "exec", "exec", "watch K", "reset", "hello 3", "hello 2", "select 1", "select 0", "swapdb 0 1",
    "eval return(redis.call(unpack(ARGV))) 0 C",
    "eval redis.setresp(3);redis.pcall(unpack(ARGV));return{redis.pcall(unpack(ARGV))} 0 C",
    "eval_ro return(redis.pcall(unpack(ARGV))) 0 C",
    "eval #!lua\tflags=no-writes\nreturn(redis.call(unpack(ARGV))) 0 C",

    "set K V", "set K N px N", "set K V O N", "pexpire K N", "rename K K", "copy K K replace", "move K 1",
    "setrange K N V", "setbit K N 1", "bitfield K overflow sat incrby i5 N N set u63 N N", "bitop O K K K",
    "pfadd K V V", "pfmerge K K", "msetex 2 K V K V O N", "sort K limit N N by V get V store K",
    "rpush K V V V", "linsert K before V V", "lmove K K left right", "lpos K V rank N count N", "ltrim K N N",
    "blpop K K N", "blpop K 0", "blmove K K right left N", "blmpop N 2 K K left count N",
    "sadd K V V N", "spop K N", "srandmember K N", "sintercard 2 K K limit N",
    "zadd K N V N V", "zadd K O N V", "bzpopmin K K N", "bzmpop N 1 K max count N", "zrangestore K K N N",
    "zunionstore K 2 K K weights N N", "zinterstore K 2 K K", "zdiffstore K 2 K K", "zrange K N N O limit N N",
    "hset K V V V N", "hpexpire K N fields 2 V V", "hsetex K px N fields 2 V V V V", "hpersist K fields 1 V",
    "hgetex K O N fields 1 V", "hgetdel K fields 1 V", "hrandfield K N", "hincrby K V N",
    "xadd K * V V", "xadd K I V V", "xadd K maxlen N I V V", "xtrim K minid I", "xdel K I I", "xsetid K I",
    "xrange K I I", "xread block N streams K K I I", "xgroup create K g I mkstream", "xgroup setid K g I",
    "xgroup destroy K g", "xgroup delconsumer K g V", "xreadgroup group g V block N streams K >",
    "xreadgroup group g V count N streams K I", "xack K g I", "xclaim K g V N I I", "xclaim K g V 0 I O N",
    "xautoclaim K g V N I count N", "xpending K g I I N", "xinfo stream K full", "xinfo groups K",

    "subscribe K", "psubscribe *", "subscribe __redis__:invalidate", "publish K V", "wait N N",
    "client tracking on", "client tracking on O", "client tracking on bcast prefix K noloop",
    "client tracking on redirect N", "client tracking on optin", "client caching yes",
    "client reply off", "client reply on", "client reply skip", "client kill id N skipme no",
    "client unblock N", "client unblock N error", "client pause 10 write", "client pause 10",
    "acl setuser u on nopass ~* &* +@all", "acl setuser u R R", "acl deluser u", "auth u x",
    "config set notify-keyspace-events KEAmnoc", "config set maxmemory N", "config set maxmemory 0",
    "config set maxmemory-policy allkeys-lru", "config set maxmemory-policy volatile-ttl",
    "config set maxmemory-clients N", "config set tracking-table-max-keys N", "config set timeout 1",
    "config set maxmemory-policy allkeys-lfu", "config set ttl-rule *\tdefault\t1\tmax\t2",
    "config set slowlog-log-slower-than 0", "config set expiry-stream events\t3"};
/* clang-format on */
