/* Leases, the in-sync set, failover and switchover: cluster/roster.c, failover.c, handover.c,
 * replication/ledger.h, node/shard/role.c and node/shard/gate.c. The properties are at the end.
 *
 * Three nodes go through three epochs, with any number of crashes and changes to the in-sync set.
 *
 * Consensus is a compare-and-swap (see consensus.pml). An offer may commit at any later moment, even after
 * its maker has died, unless another commits first. A node learns of the latest topology whenever it
 * likes.
 *
 * There are no clocks. A promise may lapse at any moment. A lease names the promises that it ends no later
 * than, and lasts until one of them lapses. So the order of the deadlines is checked, but not their
 * arithmetic.
 *
 * There is one write, made at any moment by any primary that serves; a loss needs no more.
 *
 * Whatever is only a matter of judgement (who lags, who has caught up, who is the best candidate) may go
 * either way. With no in-sync replica nobody can take over, so the voters' promises are left out, as is
 * starting empty. */

#define NODES 3
#define EPOCHS 3

#define BIT(node) (1 << (node))
#define HAS(set, node) (((set) & BIT(node)) != 0)
#define ADD(set, node) set = set | BIT(node)
#define DROP(set, node) set = set & ~BIT(node)
#define COVERS(set, subset) (((subset) & ~(set)) == 0)
#define WHEN(condition, statement) if :: condition -> statement :: else fi
#define EACH(statement) i = 2; statement; i = 1; statement; i = 0; statement

typedef Node {
    /* The control loop. */
    unsigned epoch : 2;
    bit has_promised; /* promised_until lies ahead. */
    bit unsettled;
    bit unsettled_replacement;

    /* Its roster, if it is the primary. */
    unsigned in_sync : 3;
    bit is_behind; /* There is a later version. */
    unsigned seats : 3;
    unsigned were_in_sync : 3;
    unsigned unobeyed : 3; /* Seats whose first mandate has not reached the keyspace loop. */
    unsigned promises : 3;
    bit pausing;          /* In a switchover. */
    bit pause_obeyed;

    /* The keyspace loop. */
    unsigned role_epoch : 2;
    bit has_write;
    bit has_dead_keys;
    bit has_lease;
    unsigned lease_bounds : 3;

    /* Its ledger, if it is the primary. */
    bit is_ready;
    bit holds_reply;
    unsigned awaited : 3;
    unsigned must_reach : 3; /* Those that were first awaited after the write. */
    unsigned complete : 3;
    unsigned acked : 3
};

typedef Offer {
    bit is_out;
    unsigned primary : 2;
    unsigned in_sync : 3
};

Node nodes[NODES];
Offer offers[NODES];
byte latest_epoch = 1, latest_in_sync = BIT(1) | BIT(2);
byte primary_of[EPOCHS + 1];
bit is_written, is_acknowledged;
byte i;

#define me nodes[self]
#define it nodes[other]
#define THINKS_PRIMARY(node) (primary_of[nodes[node].epoch] == node)
#define ACTS_PRIMARY(node) (nodes[node].role_epoch != 0 && primary_of[nodes[node].role_epoch] == node)
#define LEADS(node) (ACTS_PRIMARY(self) && nodes[node].role_epoch == me.role_epoch)

/* gate_update */
#ifdef BUG_LEASE_IGNORED
#define SERVES_AS_PRIMARY(node) (ACTS_PRIMARY(node) && nodes[node].is_ready)
#else
#define SERVES_AS_PRIMARY(node) (ACTS_PRIMARY(node) && nodes[node].is_ready && nodes[node].has_lease)
#endif
#define SERVES_AS_REPLICA(node) (!ACTS_PRIMARY(node) && nodes[node].has_lease)

inline end_lease(node) {
    nodes[node].has_lease = false;
    nodes[node].lease_bounds = 0
}

inline withdraw(node) {
    offers[node].is_out = false;
    offers[node].primary = 0;
    offers[node].in_sync = 0
}

inline clear_roster() {
    me.in_sync = 0; me.is_behind = false;
    me.seats = 0; me.were_in_sync = 0; me.unobeyed = 0; me.promises = 0;
    me.pausing = false; me.pause_obeyed = false
}

inline clear_role() {
    me.is_ready = false; me.holds_reply = false;
    me.awaited = 0; me.must_reach = 0; me.complete = 0; me.acked = 0;
    end_lease(self)
}

/* Consensus */

#define MAY_OFFER (me.epoch == latest_epoch && !me.is_behind && !me.unsettled)
/* Nodes 1 and 2 start alike, so the second epoch may as well be node 1's. */
#define MAY_SUCCEED(node) (latest_epoch < EPOCHS && (latest_epoch > 1 || node == 1))

inline offer(new_primary, new_in_sync) {
    offers[self].is_out = true;
    offers[self].primary = new_primary;
    offers[self].in_sync = new_in_sync;
    me.unsettled = true;
    me.unsettled_replacement = new_primary != primary_of[me.epoch]
}

inline settle(node) {
    nodes[node].unsettled = false;
    nodes[node].unsettled_replacement = false
}

/* Within an epoch the others may as well learn at once: all that they gain is the right to act. */
inline supersede() {
    EACH(withdraw(i);
         nodes[i].is_behind = THINKS_PRIMARY(i);
         WHEN(nodes[i].epoch == latest_epoch && !THINKS_PRIMARY(i), settle(i)))
}

inline decide() {
    if
    :: d_step {
        offers[self].is_out ->
        latest_epoch = latest_epoch + (offers[self].primary != primary_of[latest_epoch]);
        primary_of[latest_epoch] = offers[self].primary;
        latest_in_sync = offers[self].in_sync;
        supersede()
    }
    :: d_step { offers[self].is_out -> supersede() } /* Some other change wins. */
    fi
}

/* The control loop */

inline adopt_in_sync(node) {
    nodes[node].in_sync = latest_in_sync;
    nodes[node].unobeyed = nodes[node].unobeyed | latest_in_sync & ~nodes[node].seats;
    nodes[node].seats = nodes[node].seats | latest_in_sync;
    nodes[node].were_in_sync = nodes[node].were_in_sync | latest_in_sync
}

#define IS_LENT(node) (SERVES_AS_REPLICA(node) && nodes[node].role_epoch == me.epoch)

/* A former primary's first promise is a whole timeout long, and so outlasts all that it lent. A new
 * primary's last promise is its roster's inherited_until. */
inline begin_epoch() {
    EACH(WHEN(THINKS_PRIMARY(self) && IS_LENT(i), ADD(nodes[i].lease_bounds, self)));
    clear_roster();
    me.epoch = latest_epoch;
    me.has_promised = me.has_promised || !THINKS_PRIMARY(self)
}

inline learn() {
    d_step {
        me.epoch != latest_epoch || me.is_behind ->
        WHEN(me.epoch != latest_epoch, begin_epoch());
        me.is_behind = false;
        settle(self);
        WHEN(THINKS_PRIMARY(self), adopt_in_sync(self))
    }
}

#define MY_PRIMARY nodes[primary_of[me.epoch]]

inline keep_promises() {
    if
    :: d_step { /* grant */
        !THINKS_PRIMARY(self) && !me.unsettled_replacement &&
        MY_PRIMARY.epoch == me.epoch && HAS(MY_PRIMARY.seats & ~MY_PRIMARY.promises, self) ->
        me.has_promised = true;
        ADD(MY_PRIMARY.promises, self)
    }
    :: d_step {
        me.has_promised ->
        me.has_promised = false;
        EACH(DROP(nodes[i].promises, self); WHEN(HAS(nodes[i].lease_bounds, self), end_lease(i)))
    }
    fi
}

#ifdef BUG_STALE_PROMOTED
#define MAY_TAKE_OVER !THINKS_PRIMARY(self)
#else
#define MAY_TAKE_OVER HAS(latest_in_sync, self)
#endif

/* failover_decide */
inline take_over() {
    d_step {
        MAY_OFFER && MAY_SUCCEED(self) && MAY_TAKE_OVER && !me.has_promised ->
        offer(self, latest_in_sync & ~BIT(self))
    }
}

#define HAS_OWN_LEASE (COVERS(me.promises, me.seats) && !me.pausing)
#define REPORTS(set) (me.role_epoch == me.epoch -> set & ~me.unobeyed : 0)
#ifdef BUG_LOANS_FORGOTTEN
#define INHERITS_LOANS false
#else
#define INHERITS_LOANS me.has_promised
#endif

inline keep_roster(other) {
    if
    :: d_step { /* seat_replica */
        THINKS_PRIMARY(self) && !HAS(me.seats, other) && it.role_epoch == me.epoch ->
        ADD(me.seats, other);
        ADD(me.unobeyed, other)
    }
    :: d_step { /* unseat */
        HAS(me.seats & ~me.in_sync, other) &&
        (HAS(me.were_in_sync, other) -> !IS_LENT(other) && !INHERITS_LOANS : !me.unsettled) ->
        DROP(me.seats, other);
        DROP(me.were_in_sync, other);
        DROP(me.unobeyed, other);
        DROP(me.promises, other)
    }
    :: d_step { /* roster_wish, to add. Its promise must outlast the leases that were lent without it. */
        MAY_OFFER && HAS(me.seats & ~me.were_in_sync & me.promises & REPORTS(me.complete), other) ->
        offer(self, me.in_sync | BIT(other));
        EACH(WHEN(IS_LENT(i) || INHERITS_LOANS && HAS(nodes[i].lease_bounds, self),
                  ADD(nodes[i].lease_bounds, other)))
    }
    :: d_step { /* roster_wish, to remove */
        MAY_OFFER && HAS(me.in_sync, other) -> offer(self, me.in_sync & ~BIT(other))
    }
    :: d_step { /* roster_lend */
        HAS(me.in_sync & REPORTS(me.complete), other) && HAS_OWN_LEASE && it.role_epoch == me.epoch ->
        it.has_lease = true;
        it.lease_bounds = me.seats
    }
    fi
}

/* The new primary would know nothing of a leaver, or of its read lease. */
#ifdef BUG_LEAVER_FORGOTTEN
#define HAS_NO_LEAVER true
#else
#define HAS_NO_LEAVER (me.were_in_sync == me.in_sync)
#endif
#define ALL_HAVE_EVERYTHING COVERS(REPORTS((me.has_write -> me.acked : me.complete)), me.in_sync)

inline switch_over(other) {
    if
    :: d_step { MAY_OFFER && MAY_SUCCEED(other) && HAS(me.in_sync, other) -> me.pausing = true }
    :: d_step {
        MAY_OFFER && MAY_SUCCEED(other) && HAS(me.in_sync, other) &&
        me.pause_obeyed && ALL_HAVE_EVERYTHING && HAS_NO_LEAVER ->
        offer(other, me.in_sync & ~BIT(other) | BIT(self))
    }
    :: d_step { me.pausing && !me.unsettled -> me.pausing = false; me.pause_obeyed = false }
    fi
}

/* The keyspace loop */

#ifdef BUG_EARLY_REPLY
#define IS_CONFIRMED (me.awaited == 0 || me.acked != 0)
#else
#define IS_CONFIRMED COVERS(me.acked, me.awaited)
#endif

/* Replies go out as early as they may. A read of an inherited write is not held, and says as much. */
inline reply() {
    me.is_ready = me.is_ready || COVERS(me.complete, me.awaited);
    WHEN((me.holds_reply -> IS_CONFIRMED : me.has_write && SERVES_AS_PRIMARY(self)),
         me.holds_reply = false; is_acknowledged = true)
}

/* role_obey. It takes the latest mandate, but may be any time about it. */
inline obey() {
    d_step {
        me.role_epoch != me.epoch || THINKS_PRIMARY(self) ->
        if
        :: me.role_epoch != me.epoch ->
            clear_role();
            me.role_epoch = me.epoch;
#ifdef BUG_NO_SWEEP
            me.has_dead_keys = true
#else
            me.has_dead_keys = !THINKS_PRIMARY(self)
#endif
        :: else
        fi;
        if
        :: THINKS_PRIMARY(self) -> /* ledger_await */
            me.must_reach = me.seats & (me.must_reach | (me.has_write -> ~me.awaited : 0));
            me.complete = me.seats & me.complete;
            me.acked = me.seats & me.acked;
            me.awaited = me.seats;
            me.unobeyed = 0;
            me.pause_obeyed = me.pausing;
            me.has_lease = HAS_OWN_LEASE;
            me.lease_bounds = (HAS_OWN_LEASE -> me.seats : 0);
            reply()
        :: else
        fi
    }
}

#define MAY_RESUME(node) (LEADS(node) && (me.has_write || !nodes[node].has_write))

inline feed(other) {
    if
    :: d_step { MAY_RESUME(other) && me.has_write && !it.has_write -> it.has_write = true }
    :: d_step { /* note_acknowledgement */
        MAY_RESUME(other) &&
        HAS(me.awaited & ~(it.has_write -> me.acked : me.must_reach | me.complete), other) ->
        ADD(me.complete, other);
        DROP(me.must_reach, other);
        me.acked = me.acked | it.has_write << other;
        reply()
    }
    :: d_step { /* A full sync begins. */
        LEADS(other) && it.has_write && !HAS(me.awaited, other) -> it.has_write = false
    }
    fi
}

inline serve() {
    if
    :: d_step {
        SERVES_AS_PRIMARY(self) && !is_written ->
        is_written = true;
        me.has_write = true;
        me.holds_reply = true;
        reply()
    }
    :: d_step { SERVES_AS_REPLICA(self) -> end_lease(self) }
    fi
}

/* A node that has crashed is one that takes no more steps. Its next incarnation is a stranger to all that
 * named the old one, and so here it starts once nothing does. */
#define NAMES_ME(node) \
    (HAS(nodes[node].seats | nodes[node].awaited | offers[node].in_sync, self) || \
     offers[node].is_out && offers[node].primary == self)
#define IS_FORGOTTEN \
    (primary_of[latest_epoch] != self && !HAS(latest_in_sync, self) && \
     !NAMES_ME(0) && !NAMES_ME(1) && !NAMES_ME(2))

inline restart() {
    d_step {
        IS_FORGOTTEN ->
        clear_roster();
        clear_role();
        settle(self);
        me.epoch = latest_epoch;
        me.has_promised = true;
        me.role_epoch = 0;
        me.has_write = false;
        me.has_dead_keys = false
    }
}

proctype node(byte self, next, previous) {
    do
    :: obey()
    :: learn()
    :: keep_promises()
    :: serve()
    :: feed(next)
    :: feed(previous)
    :: keep_roster(next)
    :: keep_roster(previous)
    :: switch_over(next)
    :: switch_over(previous)
    :: take_over()
    :: decide()
    :: restart()
    od
}

#define SERVES(node) (SERVES_AS_PRIMARY(node) || SERVES_AS_REPLICA(node))
#define LACKS_WRITE(node) (is_acknowledged && SERVES(node) && !nodes[node].has_write)
#define IS_UNSWEPT(node) (SERVES_AS_PRIMARY(node) && nodes[node].role_epoch > 1 && nodes[node].has_dead_keys)

init {
    bool one_primary_serves, no_write_is_lost, a_primary_sweeps_first;
    atomic {
        EACH(nodes[i].epoch = 1);
        adopt_in_sync(0);
        run node(0, 1, 2); run node(1, 2, 0); run node(2, 0, 1)
    }
    /* Each fails as soon as it is reached. The name is for the report. */
    if
    :: atomic {
        SERVES_AS_PRIMARY(0) + SERVES_AS_PRIMARY(1) + SERVES_AS_PRIMARY(2) > 1 -> assert(one_primary_serves)
    }
    :: atomic { LACKS_WRITE(0) || LACKS_WRITE(1) || LACKS_WRITE(2) -> assert(no_write_is_lost) }
    :: atomic { IS_UNSWEPT(0) || IS_UNSWEPT(1) || IS_UNSWEPT(2) -> assert(a_primary_sweeps_first) }
    fi
}
