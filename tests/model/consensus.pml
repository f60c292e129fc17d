/* How the next topology is chosen: cluster/paxos.c and cluster/consensus.c.
 *
 * Property: each version has one value.
 *
 * Three voters found the cluster, and a fourth node stands by. Three rounds run, in any order and each on
 * any version: one wishes to add a voter, one to remove one, and one to replace one. Nodes crash at will.
 *
 * A proposal stays in the network for ever, so it may arrive late, twice or never. A vote is counted as it
 * is told: a late one is the same as a proposer that acts on it late, and a dead proposer is one that
 * never does. A save is one step, since one that a crash interrupts leaves the old file. The founding is
 * left out. */

#define NODES 4
#define ROUNDS 3
#define VERSIONS 3 /* The founding one, which is 0 here, and two more. */

#define BIT(node) (1 << (node))
#define SIZE(set) (((set) & 1) + ((set) >> 1 & 1) + ((set) >> 2 & 1) + ((set) >> 3 & 1))

typedef Vote {
    unsigned base : 2;
    unsigned promised : 2; /* Ballots are 1 to ROUNDS. */
    unsigned accepted : 2  /* Its value is that round's. */
};

#define IDLE 0
#define PREPARING 1
#define OFFERING 2
#define DONE 3

typedef Round {
    unsigned phase : 2;
    unsigned base : 2;
    unsigned found : 2;
    unsigned value : 2; /* Named after the round that wished for it. */
    unsigned agreed : 4
};

Vote memory[NODES], disk[NODES];
Round rounds[ROUNDS + 1];
byte chosen[VERSIONS];
byte voters[VERSIONS] = BIT(0) | BIT(1) | BIT(2);
bool one_value_per_version = true;

#define EXISTS(version) (version == 0 || chosen[version] != 0)
#define WISH(value, old) (value == 1 -> old | BIT(3) : (value == 2 -> old & ~BIT(0) : old & ~BIT(2) | BIT(3)))

#ifdef BUG_WRONG_VOTERS
#define ELECTORATE(ballot) WISH(ballot, voters[rounds[ballot].base])
#else
#define ELECTORATE(ballot) voters[rounds[ballot].base]
#endif

#ifdef BUG_UNSAVED_VOTE
#define TOLD memory
#else
#define TOLD disk
#endif

#define IS_VOTER(node, ballot) (rounds[ballot].phase != IDLE && (ELECTORATE(ballot) & BIT(node)))
#define HAS_QUORUM(ballot) (2 * SIZE(rounds[ballot].agreed) > SIZE(ELECTORATE(ballot)))

inline copy_vote(to, from) {
    to.base = from.base;
    to.promised = from.promised;
    to.accepted = from.accepted
}

/* vote_consider */
#define MAY_CONSIDER(ballot) \
    (IS_VOTER(self, ballot) && rounds[ballot].base == memory[self].base && ballot >= memory[self].promised)

inline consider(ballot) {
    if
    :: d_step { MAY_CONSIDER(ballot) && ballot != memory[self].promised -> memory[self].promised = ballot }
    :: d_step {
        MAY_CONSIDER(ballot) && ballot != memory[self].accepted && rounds[ballot].phase >= OFFERING ->
        memory[self].promised = ballot;
        memory[self].accepted = ballot
    }
    fi
}

/* consensus_learn. A node that learns of the last version has nothing more to say, so that is left out. */
inline learn(version) {
    d_step {
        EXISTS(version) && version > memory[self].base ->
        memory[self].base = version;
        memory[self].promised = 0;
        memory[self].accepted = 0
    }
}

#define IS_DIRTY \
    (memory[self].base != disk[self].base || memory[self].promised != disk[self].promised || \
     memory[self].accepted != disk[self].accepted)

proctype acceptor(byte self) {
    do
    :: consider(1)
    :: consider(2)
    :: consider(3)
    :: learn(1)
    :: d_step { IS_DIRTY -> copy_vote(disk[self], memory[self]) }
    :: d_step { IS_DIRTY -> copy_vote(memory[self], disk[self]) } /* A crash and a restart. */
    od
}

inline begin(version) {
    d_step {
        rounds[ballot].phase == IDLE && EXISTS(version) ->
        rounds[ballot].phase = PREPARING;
        rounds[ballot].base = version
    }
}

/* round_count */
#define MAY_COUNT(node) \
    (IS_VOTER(node, ballot) && !(rounds[ballot].agreed & BIT(node)) && TOLD[node].base == rounds[ballot].base)

inline count(node) {
    if
    :: d_step {
        MAY_COUNT(node) && rounds[ballot].phase == PREPARING && TOLD[node].promised == ballot ->
        rounds[ballot].agreed = rounds[ballot].agreed | BIT(node);
        rounds[ballot].found =
            (TOLD[node].accepted > rounds[ballot].found -> TOLD[node].accepted : rounds[ballot].found)
    }
    :: d_step {
        MAY_COUNT(node) && rounds[ballot].phase == OFFERING && TOLD[node].accepted == ballot ->
        rounds[ballot].agreed = rounds[ballot].agreed | BIT(node)
    }
    fi
}

#define NEXT (rounds[ballot].base + 1)

proctype proposer(byte ballot) {
    do
    :: begin(0)
    :: begin(1)
    :: count(0)
    :: count(1)
    :: count(2)
    :: count(3)
    :: d_step { /* round_offer */
        rounds[ballot].phase == PREPARING && HAS_QUORUM(ballot) ->
        rounds[ballot].value = (rounds[ballot].found == 0 -> ballot : rounds[rounds[ballot].found].value);
        rounds[ballot].phase = OFFERING;
        rounds[ballot].agreed = 0;
        rounds[ballot].found = 0
    }
    :: d_step {
        rounds[ballot].phase == OFFERING && HAS_QUORUM(ballot) ->
        one_value_per_version = chosen[NEXT] == 0 || chosen[NEXT] == rounds[ballot].value;
        assert(one_value_per_version);
        chosen[NEXT] = rounds[ballot].value;
        voters[NEXT] = WISH(rounds[ballot].value, voters[rounds[ballot].base]);
        rounds[ballot].phase = DONE;
        rounds[ballot].agreed = 0
    }
    od
}

init {
    atomic {
        run acceptor(0); run acceptor(1); run acceptor(2); run acceptor(3);
        run proposer(1); run proposer(2); run proposer(3)
    }
}
