"""The workloads of the rows `command-FAMILY-SIZE-LABEL`.

Each line has a label and a pattern for mayfly-load. A label ends with ! if the command's time grows with the
value. {key} holds the {length} elements numbered from 0, {other} as many from {middle} on, and {n} is the
number of one in {key}. A command that adds or removes is paired with its opposite. One that spoils the data
for the others comes last.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    name: str
    sizes: str
    element: str  # The command that adds element {n} to {key}.
    workloads: str
    then: tuple[str, ...] = ()  # Run once all the elements are there.


_SET_READS_AND_ALGEBRA = """
    smembers!     SMEMBERS {key}
    sscan         SSCAN {key} 0 COUNT 100
    srandmember   SRANDMEMBER {key}
    srandmember-5 SRANDMEMBER {key} 5
    sinter!       SINTER {key} {other}
    sunion!       SUNION {key} {other}
    sdiff!        SDIFF {key} {other}
    sintercard!   SINTERCARD 2 {key} {other}
    sinterstore!  SINTERSTORE result {key} {other}
    sunionstore!  SUNIONSTORE result {key} {other}
    sdiffstore!   SDIFFSTORE result {key} {other}"""

FAMILIES = [
    Family(
        "string",
        "few",
        "APPEND {key} text",
        """
        getex       GETEX {key} EX 3600
        strlen      STRLEN {key}
        mget        MGET {key} {other} {key} {other}
        mset        MSET a:# VALUE b:@ VALUE c:@ VALUE
        msetnx      MSETNX new VALUE newer VALUE; DEL new newer
        msetex      MSETEX 2 a:# VALUE b:@ VALUE EX 3600
        setex       SETEX a:# 3600 VALUE
        getset      GETSET {key} VALUE
        getdel      SETNX new VALUE; GETDEL new
        delex       SET new VALUE; DELEX new IFEQ VALUE
        append      APPEND new VALUE; APPEND new VALUE; APPEND new VALUE; DEL new
        incrby      INCRBY count:# 5; DECRBY count:@ 5
        incrbyfloat INCRBYFLOAT real:# 0.25
        increx      INCREX limit:# EX 3600
        """,
    ),
    Family(
        "text",
        "few medium million",
        "APPEND {key} word{n}",
        """
        get!      GET {key}
        digest!   DIGEST {key}
        getrange  GETRANGE {key} {middle} {middle}
        setrange  SETRANGE {key} {middle} word
        getbit    GETBIT {key} {middle}
        setbit    SETBIT {key} {middle} 1; SETBIT {key} {middle} 0
        bitfield  BITFIELD {key} INCRBY u8 {middle} 1 GET i16 3
        bitcount! BITCOUNT {key}
        bitop!    BITOP XOR result {key} {other}
        bitnot!   BITOP NOT result {key}
        """,
    ),
    Family(
        "bitpos",
        "few medium million",
        "APPEND {key} word{n}",
        """
        first! BITPOS {key} 1
        """,
        then=("BITOP XOR {key} {key} {key}", "APPEND {key} x"),
    ),
    Family(
        "lcs",
        "few pack",
        "APPEND {key} {n}",
        """
        text    LCS {key} {other}
        length  LCS {key} {other} LEN
        matches LCS {key} {other} IDX
        """,
    ),
    Family(
        "keys",
        "million",
        "SET name:{n} VALUE",
        """
        scan       SCAN 0
        scan-match SCAN 0 MATCH *7 COUNT 100
        keys!      KEYS *77
        """,
    ),
    Family(
        "hash",
        "few pack medium million",
        "HSET {key} name:{n} 12345678",
        """
        hget         HGET {key} name:{n}
        hmget        HMGET {key} name:{n} name:{n} name:{n}
        hexists      HEXISTS {key} absent
        hstrlen      HSTRLEN {key} name:{n}
        hlen         HLEN {key}
        hkeys!       HKEYS {key}
        hvals!       HVALS {key}
        hgetall!     HGETALL {key}
        hscan        HSCAN {key} 0 COUNT 100
        hrandfield   HRANDFIELD {key}
        hrandfield-5 HRANDFIELD {key} 5 WITHVALUES
        hset         HSET {key} name:{n} 87654321
        hdel         HDEL {key} name:{n}; HSETNX {key} name:{n} 12345678
        hincrby      HINCRBY {key} name:{n} 1
        hincrbyfloat HINCRBYFLOAT {key} name:{n} 0.5; HINCRBYFLOAT {key} name:{n} -0.5
        """,
    ),
    Family(
        "fieldttl",
        "few pack million",
        "HSETEX {key} EX 3600 FIELDS 1 name:{n} 12345678",
        """
        hget     HGET {key} name:{n}
        hlen     HLEN {key}
        hgetall! HGETALL {key}
        httl     HTTL {key} FIELDS 1 name:{n}
        hexpire  HEXPIRE {key} 3600 FIELDS 1 name:{n}
        hpersist HPERSIST {key} FIELDS 1 name:{n}; HPEXPIRE {key} 3600000 FIELDS 1 name:{n}
        hgetex   HGETEX {key} EX 3600 FIELDS 1 name:{n}
        hsetex   HSETEX {key} EX 3600 FIELDS 1 name:{n} 87654321
        hgetdel  HGETDEL {key} FIELDS 1 name:{n}; HSETEX {key} EX 3600 FIELDS 1 name:{n} 12345678
        """,
    ),
    Family(
        "list",
        "few pack million",
        "RPUSH {key} name:{n}",
        """
        llen        LLEN {key}
        lindex      LINDEX {key} {middle}
        lrange      LRANGE {key} 0 9
        lrange-all! LRANGE {key} 0 -1
        lpos!       LPOS {key} name:{n}
        lset        LSET {key} {middle} VALUE; LSET {key} {middle} name:{middle}
        linsert!    LINSERT {key} BEFORE name:{n} new; LREM {key} 1 new
        lpush       LPUSH {key} VALUE; LPOP {key}
        rpush       RPUSHX {key} VALUE; RPOP {key}
        ltrim       LPUSHX {key} VALUE; LTRIM {key} 1 -1
        lmpop       RPUSH {key} a b c d; LMPOP 1 {key} RIGHT COUNT 4
        blpop       LPUSH {key} VALUE; BLPOP {key} 0
        lmove       LMOVE {key} {key} LEFT RIGHT
        rpoplpush   RPOPLPUSH {key} taken; BRPOPLPUSH taken {key} 0
        """,
    ),
    Family(
        "sort",
        "few pack million",
        "SADD {key} 1{n}",
        """
        numbers! SORT {key} DESC
        alpha!   SORT {key} ALPHA LIMIT 0 10
        by!      SORT {key} BY weight:* STORE result
        """,
    ),
    Family(
        "set",
        "few pack medium million",
        "SADD {key} name:{n}",
        _SET_READS_AND_ALGEBRA
        + """
        scard      SCARD {key}
        sismember  SISMEMBER {key} name:{n}
        smismember SMISMEMBER {key} name:{n} absent name:{n}
        sadd       SREM {key} name:{n}; SADD {key} name:{n}
        smove      SMOVE {key} taken name:{n}; SMOVE taken {key} name:{n}
        spop       SADD key ###; SPOP key
        """,
    ),
    Family(
        "intset",
        "few pack medium",
        "SADD {key} {n}",
        _SET_READS_AND_ALGEBRA
        + """
        scard      SCARD {key}
        sismember  SISMEMBER {key} {n}
        smismember SMISMEMBER {key} {n} {length} {n}
        sadd       SREM {key} {n}; SADD {key} {n}
        """,
    ),
    Family(
        "zset",
        "few pack medium million",
        "ZADD {key} {n}.5 name:{n}",
        """
        zcard            ZCARD {key}
        zscore           ZSCORE {key} name:{n}
        zmscore          ZMSCORE {key} name:{n} name:{n} name:{n}
        zrank            ZREVRANK {key} name:{n} WITHSCORE
        zcount           ZCOUNT {key} {n} +inf
        zrange           ZRANGE {key} 0 9
        zrevrange        ZREVRANGE {key} 0 9 WITHSCORES
        zrange-all!      ZRANGE {key} 0 -1 WITHSCORES
        zrangebyscore    ZRANGEBYSCORE {key} {n} +inf LIMIT 0 10
        zrangestore!     ZRANGESTORE result {key} 0 -1
        zscan            ZSCAN {key} 0 COUNT 100
        zrandmember      ZRANDMEMBER {key}
        zadd             ZREM {key} name:{n}; ZADD {key} {n}.5 name:{n}
        zadd-gt          ZADD {key} GT {n} name:{n}
        zincrby          ZINCRBY {key} 3 name:{n}; ZINCRBY {key} -3 name:{n}
        zpopmin          ZADD {key} -1 new; ZPOPMIN {key}
        bzpopmax         ZADD {key} inf new; BZPOPMAX {key} 0
        zmpop            ZADD {key} -1 new -2 newer; ZMPOP 1 {key} MIN COUNT 2
        zremrangebyrank  ZADD {key} -1 new -2 newer; ZREMRANGEBYRANK {key} 0 1
        zremrangebyscore ZADD {key} -1 new -2 newer; ZREMRANGEBYSCORE {key} -inf (0
        zinter!          ZINTER 2 {key} {other}
        zunion!          ZUNION 2 {key} {other} WITHSCORES
        zdiff!           ZDIFF 2 {key} {other}
        zintercard!      ZINTERCARD 2 {key} {other}
        zinterstore!     ZINTERSTORE result 2 {key} {other}
        zunionstore!     ZUNIONSTORE result 2 {key} {other} WEIGHTS 1 -1
        zdiffstore!      ZDIFFSTORE result 2 {key} {other}
        """,
    ),
    Family(
        "lex",
        "few pack million",
        "ZADD {key} 0 name:{n}",
        """
        zlexcount      ZLEXCOUNT {key} [name:{n} +
        zrangebylex    ZRANGEBYLEX {key} [name:{n} + LIMIT 0 10
        zremrangebylex ZREMRANGEBYLEX {key} [name:{n} [name:{n}; ZADD {key} 0 name:{n}
        """,
    ),
    Family(
        "hyperloglog",
        "few medium million",
        "PFADD {key} name:{n}",
        """
        pfadd       PFADD {key} name:{n}
        pfadd-new   PFADD new a b c d; PFADD new e f g h; PFCOUNT new; DEL new
        pfcount     PFCOUNT {key}
        pfcount-2   PFCOUNT {key} {other}
        pfmerge     PFMERGE result {key} {other}
        pfmerge-new PFMERGE new {key} {other}; DEL new
        """,
    ),
    Family(
        "stream",
        "few pack million",
        "XADD {key} {n}-1 user name:{n} action login",
        """
        xlen         XLEN {key}
        xrange       XRANGE {key} {n} + COUNT 10
        xrevrange    XREVRANGE {key} + - COUNT 1
        xrange-all!  XRANGE {key} - +
        xread        XREAD COUNT 10 STREAMS {key} {n}-0
        xinfo        XINFO CONSUMERS {key} busy
        xinfo-stream XINFO STREAM {key}
        xpending     XPENDING {key} busy
        xpending-10  XPENDING {key} busy {n} + 10
        xclaim       XCLAIM {key} busy ann 0 {n}-1; XCLAIM {key} busy bob 0 {n}-1
        xautoclaim   XAUTOCLAIM {key} busy ann 0 {n} COUNT 10
        xack         XGROUP SETID {key} idle {n}; XREADGROUP GROUP idle ann COUNT 1 STREAMS {key} >;\
                     XACK {key} idle {n}-1
        xgroup       XGROUP CREATE {key} new $; XGROUP CREATECONSUMER {key} new ann; XGROUP DESTROY {key} new
        xdel         XADD new 1-1 user ann; XADD new 1-2 user bob; XDEL new 1-1; DEL new
        xadd         XADD {key} MAXLEN ~ {length} * user ann action login
        xtrim        XADD {key} * user ann action login; XTRIM {key} MAXLEN {length}
        """,
        then=(
            "XGROUP CREATE {key} idle 0",
            "XGROUP CREATE {key} busy 0",
            "XREADGROUP GROUP busy bob STREAMS {key} >",
        ),
    ),
]
