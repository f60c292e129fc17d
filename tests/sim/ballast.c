#include "tests/sim/ballast.h"

#include "tests/sim/sim.h"
#include "tests/sim/template.h"

#include <inttypes.h>

enum {
    BURSTS_TO_FILL = 8,
    CHANGES_PER_BURST = 8,
    LARGE_BYTES = 1500 * 1000,
    SMALL_ELEMENTS = 12,
};

/* The placeholders:
 *
 *   k  the type's main key, which under tag 0 may be the large one     m  an element     c  a small count
 *   o  another key of the type, or rarely the main one                 n  a number       i  an index
 *   s  one of the many strings     v  a value for it     t  a TTL      a  a new ID       d  an old ID */

static const char *const string_changes[] = {"SET $s $v",          "SET $s $v PX $t",
                                             "APPEND $s $n",       "SETRANGE $s $n $c",
                                             "GETEX $s PX $t",     "DEL $s",
                                             "RENAME $s $s",       "MSET $s $n $o $n",
                                             "INCRBYFLOAT $o 0.5", "SETBIT $k $n$c 1",
                                             "BITOP XOR $o $k $s", "BITFIELD $k INCRBY u8 $n $c SET i5 $n 3",
                                             "PFADD $oh $n $n",    "PFMERGE $oh $kh $oh",
                                             "PFCOUNT $oh",        NULL};

static const char *const list_changes[] = {"LPUSH $k $m $m",
                                           "RPUSH $k $m $m",
                                           "RPUSH $o $m",
                                           "LPOP $k $c",
                                           "RPOP $k",
                                           "LSET $k $i $m",
                                           "LINSERT $k BEFORE $m $m",
                                           "LREM $k -2 $m",
                                           "LTRIM $k $c -$c",
                                           "LMOVE $k $o LEFT RIGHT",
                                           "LMOVE $k $k RIGHT LEFT",
                                           "BLMOVE $o $k LEFT LEFT 0.00$c",
                                           "BLMPOP 0.00$c 2 $o $k RIGHT COUNT $c",
                                           "SORT $k ALPHA LIMIT 0 $c STORE $o",
                                           "MULTI;LPOP $k;RPUSH $o $m;PEXPIRE $o $t;EXEC",
                                           NULL};

static const char *const set_changes[] = {
    "SADD $k $m $m",
    "SADD $o $m $n",
    "SREM $k $m $m",
    "SPOP $k $c",
    "SMOVE $k $o $m",
    "SINTERSTORE $o $k $o",
    "SDIFFSTORE $o $o $k",
    "SUNIONSTORE $o $o $o",
    "EVAL redis.call('sadd',KEYS[2],redis.call('spop',KEYS[1])or(math.random(9))) 2 $k $o",
    NULL};

static const char *const sorted_set_changes[] = {"ZADD $k $i $m $n $m",
                                                 "ZADD $o GT $n $m",
                                                 "ZINCRBY $k $i.5 $m",
                                                 "ZREM $k $m $m",
                                                 "ZPOPMIN $k $c",
                                                 "BZPOPMAX $o $k 0.00$c",
                                                 "ZREMRANGEBYRANK $k $c $c",
                                                 "ZREMRANGEBYSCORE $k $c $c",
                                                 "ZRANGESTORE $o $k 0 $c",
                                                 "ZINTERSTORE $o 2 $k $o WEIGHTS 2 0.5",
                                                 "ZUNIONSTORE $o 2 $o $o",
                                                 NULL};

static const char *const hash_changes[] = {"HSET $k $m $n $m $n",
                                           "HSET $o $m $n",
                                           "HDEL $k $m $m",
                                           "HINCRBY $k $m $i",
                                           "HINCRBYFLOAT $o $m 0.25",
                                           "HPEXPIRE $k $t FIELDS 2 $m $m",
                                           "HPERSIST $k FIELDS 2 $m $m",
                                           "HSETEX $k PX $t FIELDS 1 $m $n",
                                           "HSETEX $o PX $t FIELDS 1 $m $n",
                                           "HSETEX $k KEEPTTL FIELDS 1 $m $n",
                                           "HGETEX $k PX $t FIELDS 1 $m",
                                           "HGETDEL $k FIELDS 1 $m",
                                           NULL};

static const char *const stream_changes[] = {"XADD $k $a f $m",
                                             "XADD $o MAXLEN ~ $c $a f $m g $n",
                                             "XDEL $k $d $d",
                                             "XTRIM $k MINID $c",
                                             "XSETID $k $a",
                                             "XGROUP CREATE $k g$c $d MKSTREAM",
                                             "XGROUP CREATE $k g1 0 MKSTREAM",
                                             "XGROUP SETID $k g1 $d",
                                             "XGROUP DESTROY $k g$c",
                                             "XGROUP CREATECONSUMER $k g1 c$c",
                                             "XGROUP DELCONSUMER $k g1 c$c",
                                             "XREADGROUP GROUP g1 c$c COUNT $c STREAMS $k >",
                                             "XREADGROUP GROUP g$c c1 COUNT $n BLOCK $c STREAMS $k >",
                                             "XACK $k g1 $d $d",
                                             "XCLAIM $k g1 c$c 0 $d $d FORCE",
                                             "XAUTOCLAIM $k g1 c$c 0 0 COUNT $c",
                                             NULL};

static const char *const key_changes[] = {"DEL $o",
                                          "UNLINK $o",
                                          "RENAME $o $o",
                                          "COPY $o $o REPLACE",
                                          "COPY $k $o REPLACE",
                                          "PEXPIRE $o $t",
                                          "PERSIST $o",
                                          "PEXPIRE $k $t000",
                                          NULL};

static const struct type {
    const char *name, *growth;
    const char *const *changes;
} types[] = {
    {"string", NULL, string_changes},        {"list", "RPUSH $k $m", list_changes},
    {"set", "SADD $k $m", set_changes},      {"zset", "ZADD $k $n $m", sorted_set_changes},
    {"hash", "HSET $k $m $n", hash_changes}, {"stream", "XADD $k $a f $m", stream_changes},
};

struct draft {
    struct ballast *ballast;
    size_t type;
    int64_t next; /* While filling: the number of the string or the element. Otherwise -1. */
};

static void fill_in(void *context, char placeholder, struct buffer *command) {
    const struct draft *draft = context;
    struct ballast *ballast = draft->ballast;
    struct sim *sim = ballast->sim;
    const struct ballast_shape *shape = &ballast->shape;
    bool is_large = shape->large_elements > 0 && draft->type == ballast->large_type && ballast->tag == 0;
    int64_t elements = is_large ? shape->large_elements : SMALL_ELEMENTS, number = 0;
    int width = 0;
    switch (placeholder) {
    case 'k':
    case 'o':
        buffer_printf(command, "{%u}%s", ballast->tag, types[draft->type].name);
        if (placeholder == 'o' && !sim_one_in(sim, is_large ? 64 : 4)) number = sim_between(sim, 1, 2);
        break;
    case 's':
        buffer_printf(command, "{%u}s", ballast->tag);
        number = draft->next >= 0 ? draft->next : sim_between(sim, 0, shape->strings);
        break;
    case 'm':
        number = draft->next >= 0 ? draft->next : sim_between(sim, 0, elements);
        width = is_large ? (int)(LARGE_BYTES / elements) : sim_one_in(sim, 32) ? 200 : 0;
        break;
    case 'v': width = (int)shape->string_bytes; break;
    case 'n': number = sim_between(sim, 0, elements); break;
    case 'i': number = sim_between(sim, -elements, elements); break;
    case 'c': number = sim_between(sim, 1, 4); break;
    case 't': number = sim_between(sim, 1, 4 * sim->config.failure_timeout); break;
    case 'a': number = ++ballast->last_stream_id; break;
    default: number = sim_between(sim, 0, ballast->last_stream_id);
    }
    buffer_printf(command, "%0*" PRId64, width, number);
}

static const char *any_of(struct sim *sim, const char *const *templates) {
    int64_t count = 0;
    while (templates[count]) count++;
    return templates[sim_between(sim, 0, count - 1)];
}

/* What is left of the filling, which begins with the large collection. */
static int64_t unfilled(const struct ballast *ballast) {
    return ballast->shape.large_elements + ballast->shape.strings - ballast->filled;
}

static const char *next_command(struct ballast *ballast, struct buffer *command) {
    struct sim *sim = ballast->sim;
    struct draft draft = {ballast, ballast->large_type, -1};
    if (unfilled(ballast) > 0) {
        bool is_element = ballast->filled < ballast->shape.large_elements;
        draft.next = ballast->filled++;
        return template_fill(command, is_element ? types[draft.type].growth : "SET $s $v", fill_in, &draft);
    }
    if (sim_one_in(sim, 3) || (ballast->shape.large_elements == 0 && ballast->shape.strings == 0)) {
        draft.type = (size_t)sim_between(sim, 0, COUNT_OF(types) - 1);
    } else if (ballast->shape.large_elements == 0) {
        draft.type = 0;
    }
    const char *template = any_of(sim, sim_one_in(sim, 8) ? key_changes : types[draft.type].changes);
    return template_fill(command, template, fill_in, &draft);
}

static void send_burst(struct ballast *ballast, struct session *session) {
    const struct ballast_shape *shape = &ballast->shape;
    struct buffer command = {.memory = &ballast->sim->memory};
    int64_t filling = MIN(unfilled(ballast), (shape->large_elements + shape->strings) / BURSTS_TO_FILL);
    for (int64_t count = MAX(filling, CHANGES_PER_BURST); count > 0; count--)
        session_send(session, next_command(ballast, &command));
    buffer_release(&command);
}

static void on_tick(struct timer *timer) {
    struct ballast *ballast = CONTAINER_OF(timer, struct ballast, tick);
    struct sim *sim = ballast->sim;
    bool must_be_large = ballast->filled < ballast->shape.large_elements;
    ballast->tag = must_be_large || sim_one_in(sim, 2) ? 0 : (unsigned)sim_between(sim, 1, TAGS - 1);
    struct machine *primary = sim_primary_for_tag(sim, ballast->tag);
    if (primary && ballast->sessions[primary->index].awaited == 0)
        send_burst(ballast, &ballast->sessions[primary->index]);
    events_arm(&sim->events, timer, sim_now(sim) + sim_between(sim, 1, sim->failure_timeout / 4));
}

/* A command that is never understood would test nothing. */
static void on_reply(struct session *session, const char *reply) {
    static const char *const mistakes[] = {"-ERR unknown", "-ERR wrong number", "-ERR syntax", "-CROSSSLOT",
                                           "-ERR Error compiling"};
    for (size_t i = 0; reply && i < COUNT_OF(mistakes); i++)
        if (strncmp(reply, mistakes[i], strlen(mistakes[i])) == 0)
            sim_violate(session->machine->sim, "ballast", "%s", reply);
}

void ballast_start(struct ballast *ballast, struct sim *sim, struct ballast_shape shape) {
    *ballast = (struct ballast){sim, {on_tick}, sessions_create(sim, on_reply), shape};
    ballast->large_type = (size_t)sim_between(sim, 1, COUNT_OF(types) - 1);
    if (!shape.is_busy) return;
    sim->meddler = &ballast->tick;
    events_arm(&sim->events, &ballast->tick, 0);
}

void ballast_stop(struct ballast *ballast) {
    ballast->sim->meddler = NULL;
    events_cancel(&ballast->sim->events, &ballast->tick);
}

void ballast_destroy(struct ballast *ballast) {
    ballast_stop(ballast);
    sessions_destroy(ballast->sessions);
}
