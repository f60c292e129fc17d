#include "tests/sim/history.h"

#include "tests/sim/array.h"
#include "tests/sim/sim.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    SET_WORDS = HISTORY_MAX / 64,
    POSITIONS_MAX = 2000000
};

struct set {
    uint64_t words[SET_WORDS];
};

/* A prefix of a possible order, and the state that it leaves. */
struct position {
    struct set done;
    struct pair pair;
};

/* Positions still to be explored. Each is explored once. */
struct frontier {
    struct buffer stack;
    struct memo seen;
};

struct search {
    struct memory *memory;
    size_t count;
    struct step {
        const struct operation *operation;
        struct set follows;   /* These must be done first. */
        struct set rules_out; /* Writes of unknown outcome that cannot happen after it. */
    } steps[HISTORY_MAX];
    struct set required;
    size_t furthest; /* Every position left this step, or an earlier one, undone. */
};

static bool set_has(const struct set *set, size_t index) {
    return set->words[index / 64] >> index % 64 & 1;
}

static void set_add(struct set *set, size_t index) {
    set->words[index / 64] |= (uint64_t)1 << index % 64;
}

/* The first member of `wanted` that `set` lacks, or HISTORY_MAX. */
static size_t first_missing(const struct set *set, const struct set *wanted) {
    for (size_t i = 0; i < SET_WORDS; i++)
        if (wanted->words[i] & ~set->words[i])
            return 64 * i + (size_t)__builtin_ctzll(wanted->words[i] & ~set->words[i]);
    return HISTORY_MAX;
}

static void frontier_add(struct frontier *frontier, const struct position *position) {
    size_t known = frontier->seen.count;
    memo_first(&frontier->seen, XXH3_64bits(position, sizeof *position), 0);
    if (frontier->seen.count > known) array_push(&frontier->stack, position, sizeof *position);
}

static struct frontier frontier_from(const struct search *search, const struct position *start) {
    struct frontier frontier = {.stack.memory = search->memory, .seen.memory = search->memory};
    frontier_add(&frontier, start);
    return frontier;
}

static bool frontier_next(struct frontier *frontier, struct position *position) {
    assert(frontier->seen.count < POSITIONS_MAX); /* The workload leaves few outcomes open at a time. */
    return array_pop(&frontier->stack, position, sizeof *position);
}

static void frontier_release(struct frontier *frontier) {
    buffer_release(&frontier->stack);
    memo_release(&frontier->seen);
}

static void add_step(struct search *search, const struct operation *later) {
    assert(search->count < HISTORY_MAX);
    struct step *step = &search->steps[search->count];
    *step = (struct step){later};
    bool is_acknowledged_write = later->outcome == OUTCOME_ANSWERED && operation_writes(later);
    for (size_t i = 0; i < search->count; i++) {
        const struct operation *earlier = search->steps[i].operation;
        bool had_returned = earlier->returned.order < later->sent.order;
        bool is_pipelined = earlier->connection == later->connection;
        if (earlier->outcome == OUTCOME_ANSWERED) {
            if (had_returned || is_pipelined) set_add(&step->follows, i);
        } else if (earlier->outcome == OUTCOME_REPLICA) {
            if (had_returned && operation_writes(later)) set_add(&step->follows, i);
        } else if ((had_returned && is_acknowledged_write) || (is_pipelined && operation_writes(later))) {
            set_add(&step->rules_out, i);
        }
    }
    if (later->outcome != OUTCOME_UNKNOWN) set_add(&search->required, search->count);
    search->count++;
}

static bool is_next(const struct search *search, const struct position *position, size_t index) {
    return !set_has(&position->done, index) &&
           first_missing(&position->done, &search->steps[index].follows) == HISTORY_MAX;
}

static void take_step(const struct search *search, struct frontier *frontier, const struct position *from,
                      size_t index) {
    const struct step *step = &search->steps[index];
    struct pair results[4];
    for (size_t i = model_apply(&from->pair, step->operation, results); i-- > 0;) {
        struct position next = {from->done, results[i]};
        set_add(&next.done, index);
        for (size_t word = 0; word < SET_WORDS; word++) next.done.words[word] |= step->rules_out.words[word];
        frontier_add(frontier, &next);
    }
}

/* Whether a replica could answer so here, having perhaps also applied some writes that were then lost. */
static bool replica_could_show(const struct search *search, const struct position *start,
                               const struct operation *read) {
    struct pair results[4];
    if (model_apply(&start->pair, read, results) > 0) return true;
    struct frontier frontier = frontier_from(search, start);
    bool could = false;
    for (struct position position; !could && frontier_next(&frontier, &position);) {
        could = model_apply(&position.pair, read, results) > 0;
        for (size_t i = 0; i < search->count && search->steps[i].operation->sent.order < read->returned.order;
             i++)
            if (!set_has(&search->required, i) && !set_has(&position.done, i))
                take_step(search, &frontier, &position, i);
    }
    frontier_release(&frontier);
    return could;
}

/* A read that fits here and changes nothing can only be harder to place later. */
static bool is_free(const struct search *search, const struct position *position, size_t index) {
    const struct operation *operation = search->steps[index].operation;
    if (operation_writes(operation) || !is_next(search, position, index)) return false;
    if (operation->outcome == OUTCOME_REPLICA) return replica_could_show(search, position, operation);
    struct pair results[4];
    return model_apply(&position->pair, operation, results) > 0 &&
           memcmp(results, &position->pair, sizeof position->pair) == 0;
}

static bool find_order(struct search *search) {
    struct frontier frontier = frontier_from(search, &(struct position){0});
    for (struct position position; search->furthest < HISTORY_MAX && frontier_next(&frontier, &position);) {
        for (size_t i = 0; i < search->count; i++)
            if (is_free(search, &position, i)) set_add(&position.done, i);
        search->furthest = MAX(search->furthest, first_missing(&position.done, &search->required));
        /* The last pushed is the first tried: answered operations before unknown ones, and earliest first. */
        for (size_t i = search->count; i-- > 0;)
            if (search->steps[i].operation->outcome == OUTCOME_UNKNOWN && is_next(search, &position, i))
                take_step(search, &frontier, &position, i);
        for (size_t i = search->count; i-- > 0;)
            if (search->steps[i].operation->outcome == OUTCOME_ANSWERED && is_next(search, &position, i))
                take_step(search, &frontier, &position, i);
    }
    frontier_release(&frontier);
    return search->furthest == HISTORY_MAX;
}

static bool bears_on(const struct operation *operation, unsigned pair) {
    return operation->verb == VERB_FLUSHALL ? !(operation->spared >> pair % TAGS & 1)
                                            : operation->pair == pair;
}

/* Returns the operation that no order gets past, or NULL. */
static const struct operation *find_misfit(struct sim *sim, const struct operation *operations, size_t count,
                                           unsigned pair, bool with_replicas) {
    struct search *search = memory_allocate(&sim->memory, sizeof *search);
    search->memory = &sim->memory;
    for (const struct operation *operation = operations; operation < operations + count; operation++) {
        assert(operation->outcome != OUTCOME_PENDING);
        if (bears_on(operation, pair) && operation->outcome != OUTCOME_IRRELEVANT &&
            (with_replicas || operation->outcome != OUTCOME_REPLICA))
            add_step(search, operation);
    }
    const struct operation *misfit = find_order(search) ? NULL : search->steps[search->furthest].operation;
    memory_free(&sim->memory, search, sizeof *search);
    return misfit;
}

void history_check(struct sim *sim, const struct operation *operations, size_t count, unsigned pair) {
    const struct operation *misfit = find_misfit(sim, operations, count, pair, true);
    if (!misfit) return;
    const struct operation *on_primary = find_misfit(sim, operations, count, pair, false);
    if (on_primary) misfit = on_primary;
    struct buffer command = {.memory = &sim->memory};
    sim_violate(sim, on_primary ? "linearizability" : "replica-read",
                "no order gets past #%td on m%zu: %s -> %s", misfit - operations, misfit->machine,
                operation_format(misfit, &command), misfit->reply);
    buffer_release(&command);
}
