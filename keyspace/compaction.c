#include "keyspace/compaction.h"

#include "keyspace/types/value.h"

/* The unit of effort is to look at one block. */
enum {
    SLICE_BLOCKS = 16000,
    EFFORT_PER_MOVE = 3,
    MOVED_BYTES_PER_EFFORT = 64,
    EFFORT_PER_LOOKUP = 30,
    EFFORT_PER_CHUNK = 300,
    EFFORT_PER_GARBAGE_STEP = 2000,
    EFFORT_PER_TRIM = 2000,
    MOVED_AT_ONCE = 512 * 1024,
    LEAST_GAIN = 32 * 1024,
    WASTE_SHARE = 8, /* Far from the limit, one part in this many may be wasted, */
    SPARE_SHARE =
        32, /* and one in this many kept ready, or a key set and deleted in a loop would map memory. */
};

#define LEISURE_DELAY SECOND /* Deletions come in waves, and it is best to let one pass. */
#define LEISURE_PAUSE (2 * MILLISECOND)

/* Levels of the heap's `reserved`. */
struct marks {
    size_t soft, hard;
};

static struct marks marks_for(const struct heap *heap, size_t limit) {
    if (limit == 0) return (struct marks){SIZE_MAX, SIZE_MAX / 2};
    /* To be over the limit is for eviction to mend, but garbage is not in use. */
    size_t base = heap->garbage ? limit : MAX(limit, heap->used), slack = compaction_slack(limit);
    return (struct marks){base + slack / 3 * 2, base + slack};
}

static size_t waste_of(const struct heap *heap) {
    return heap->reserved - heap->used - heap_spare(heap);
}

static size_t scattered_waste_of(const struct heap *heap) {
    return waste_of(heap) - heap->chunks.roomy_granules * HEAP_RUN_STEP;
}

struct visit {
    struct keyspace *keyspace;
    struct compaction_walk *walk;
    struct entry *found;
};

static uint64_t hash_of(const struct visit *visit, const struct entry *entry) {
    return keyspace_key(visit->keyspace, 0, entry_key(entry)).hash;
}

static struct entry *relocate_key(void *context, struct entry *entry) {
    const struct visit *visit = context;
    if (entry_object(entry)) visit->walk->object_hashes[visit->walk->object_count++] = hash_of(visit, entry);
    return entry_relocate(&visit->keyspace->heap, entry);
}

/* Here and for objects: a step that used up its allowance is repeated, for the blocks that it left. */
static void walk_segment(struct compaction_walk *walk, struct keyspace *keyspace) {
    uint64_t next = table_compact(&keyspace->databases[walk->database].table, walk->cursor, relocate_key,
                                  &(struct visit){keyspace, walk});
    if (keyspace->heap.relocation.allowance == 0) {
        walk->object_count = 0;
    } else {
        walk->cursor = next;
        walk->has_passed_table = next == 0;
    }
}

static void find_object(void *context, struct entry *entry) {
    struct visit *visit = context;
    if (entry_object(entry) &&
        hash_of(visit, entry) == visit->walk->object_hashes[visit->walk->object_count - 1])
        visit->found = entry;
}

static void walk_object(struct compaction_walk *walk, struct keyspace *keyspace) {
    struct visit visit = {keyspace, walk};
    table_scan(&keyspace->databases[walk->database].table, walk->object_hashes[walk->object_count - 1], 1,
               find_object, &visit);
    struct value_cursor cursor = {0};
    bool is_done = true;
    if (visit.found) {
        if (visit.found->type == walk->object_type) cursor = walk->object_cursor;
        is_done = value_class_of(visit.found)->compact_some(&keyspace->heap, visit.found, &cursor);
        if (keyspace->heap.relocation.allowance == 0) return;
        walk->object_type = visit.found->type;
    }
    walk->object_cursor = is_done ? (struct value_cursor){0} : cursor;
    walk->object_count -= is_done;
}

/* Returns its effort. */
static size_t walk_on(struct compaction *compaction, struct keyspace *keyspace) {
    struct compaction_walk *walk = &compaction->walk;
    struct heap *heap = &keyspace->heap;
    struct relocation *relocation = &heap->relocation;
    size_t reserved = heap->reserved, seen_bytes = relocation->seen_bytes;
    relocation->allowance = MOVED_AT_ONCE;
    relocation->seen_blocks = relocation->moved_blocks = 0;
    if (walk->database == keyspace->options.database_count) {
        walk->cursor = ghosts_compact(&keyspace->usage.ghosts, walk->cursor);
        if (walk->cursor == 0) drain_end(&compaction->drain, heap);
    } else if (walk->object_count > 0) {
        walk_object(walk, keyspace);
    } else if (!walk->has_passed_table) {
        walk_segment(walk, keyspace);
    } else {
        walk->has_passed_table = false;
        walk->database++;
    }
    if (relocation->allowance == 0) relocation->seen_bytes = seen_bytes;
    compaction->pace_from += heap->reserved - reserved;
    compaction->moved_blocks += relocation->moved_blocks;
    return EFFORT_PER_LOOKUP + relocation->seen_blocks + EFFORT_PER_MOVE * relocation->moved_blocks +
           (MOVED_AT_ONCE - relocation->allowance) / MOVED_BYTES_PER_EFFORT;
}

static void begin_pass(struct compaction *compaction, struct heap *heap, struct marks marks) {
    compaction->is_running = true;
    compaction->has_grown = false;
    compaction->walk = (struct compaction_walk){0};
    /* A heap that is far past the mark, as when the limit was lowered, still needs room to work in. */
    size_t ceiling = heap->reserved + compaction_slack(heap->used) / 2;
    if (heap->reserved < marks.hard + HEAP_CHUNK_SIZE) ceiling = MIN(ceiling, marks.hard);
    compaction->pace_from = heap->reserved;
    compaction->pace_to = ceiling - HEAP_CHUNK_SIZE; /* A writer that is let in may take a chunk. */
    if (compaction->series.is_cramped) ceiling = MAX(ceiling, heap->reserved + HEAP_CHUNK_SIZE);
    heap->relocation = (struct relocation){.ceiling = ceiling};
    drain_begin(&compaction->drain, heap, compaction->series.caution);
}

static void begin_series(struct compaction *compaction, struct heap *heap, struct marks marks) {
    compaction->series = (struct compaction_series){waste_of(heap), scattered_waste_of(heap)};
    begin_pass(compaction, heap, marks);
}

static bool is_pressed(const struct compaction *compaction, const struct heap *heap, struct marks marks) {
    return heap->reserved - heap_spare(heap) > marks.soft && waste_of(heap) > compaction->excused;
}

static bool is_wasteful(const struct heap *heap) {
    return waste_of(heap) > MAX(heap->used / WASTE_SHARE, compaction_slack(0));
}

static bool sets_new_low(size_t *least, size_t value) {
    bool is_lower = value + LEAST_GAIN < *least;
    *least = MIN(*least, value);
    return is_lower;
}

/* Only after a new low, or with other tactics, of which there are few. So every series ends. */
static bool could_gain_more(struct compaction *compaction, const struct heap *heap) {
    struct compaction_series *series = &compaction->series;
    bool has_gained = sets_new_low(&series->least_waste, waste_of(heap));
    has_gained |= sets_new_low(&series->least_scattered, scattered_waste_of(heap));
    if (!heap->relocation.has_hit_ceiling) return has_gained;
    if (compaction->drain.holes >> series->caution > 2 * (size_t)HEAP_CHUNK_SIZE) {
        series->caution++;
        return true;
    }
    if (has_gained || series->is_cramped) return has_gained;
    series->is_cramped = true;
    return true;
}

static void end_pass(struct compaction *compaction, struct heap *heap, struct marks marks) {
    compaction->passes++;
    compaction->excused = 0;
    compaction->is_running = false;
    compaction->wasteful_since = MONO_NEVER;
    bool is_still_pressed = is_pressed(compaction, heap, marks);
    if (could_gain_more(compaction, heap)) {
        if (compaction->is_requested || is_still_pressed || is_wasteful(heap))
            begin_pass(compaction, heap, marks);
    } else if (is_still_pressed && compaction->has_grown) {
        begin_series(compaction, heap, marks); /* The writers hid what it gained. */
    } else {
        compaction->excused = waste_of(heap) + HEAP_CHUNK_SIZE / 2;
        compaction->is_requested = false;
    }
}

/* Returns its effort. */
static size_t advance(struct compaction *compaction, struct keyspace *keyspace, struct marks marks) {
    if (compaction->drain.stage == DRAIN_CHOSEN) return walk_on(compaction, keyspace);
    if (compaction->drain.stage == DRAIN_OVER) {
        end_pass(compaction, &keyspace->heap, marks);
    } else {
        drain_step(&compaction->drain, &keyspace->heap);
    }
    return EFFORT_PER_CHUNK;
}

static size_t allowance_of(const struct compaction *compaction, const struct heap *heap, struct marks marks) {
    if (marks.soft == SIZE_MAX) return SIZE_MAX;
    if (!compaction->is_running) return MAX(marks.soft, heap->garbage ? 0 : heap->used + compaction->excused);
    size_t top = compaction->pace_to, from = MIN(compaction->pace_from, top);
    double progress = MIN((double)heap->relocation.seen_bytes / (double)heap->used, 1);
    return MAX(marks.soft, from + (size_t)(progress * (double)(top - from)));
}

/* Returns when a pass at leisure is due. */
static struct mono_time watch_waste(struct compaction *compaction, const struct heap *heap,
                                    struct marks marks, struct mono_time now) {
    if (!is_wasteful(heap) && heap->reserved <= marks.soft) compaction->excused = 0;
    if (!is_wasteful(heap) || waste_of(heap) <= compaction->excused)
        return compaction->wasteful_since = MONO_NEVER;
    compaction->wasteful_since = mono_earlier(compaction->wasteful_since, now);
    return mono_add(compaction->wasteful_since, LEISURE_DELAY);
}

static bool should_trim(const struct compaction *compaction, const struct heap *heap, struct marks marks) {
    bool is_tight = heap->reserved > marks.soft || compaction->is_requested;
    return heap_spare(heap) > (is_tight ? 0 : MAX(heap->used / SPARE_SHARE, HEAP_WIDE_MAX));
}

void compaction_init(struct compaction *compaction) {
    *compaction = (struct compaction){.allowance = SIZE_MAX, .wasteful_since = MONO_NEVER};
}

/* Does the next thing that is due, and returns its effort. Else returns 0, and says when to look again. */
static size_t work(struct compaction *compaction, struct keyspace *keyspace, struct marks marks,
                   struct mono_time now, struct mono_time *due_at) {
    struct heap *heap = &keyspace->heap;
    if (should_trim(compaction, heap, marks) && heap_trim(heap)) return EFFORT_PER_TRIM;
    bool is_urgent = heap->reserved > marks.soft || compaction->is_requested;
    /* The walk would not find garbage, which would pin what it lies in. */
    if ((is_urgent || compaction->is_running) && heap_collect(heap)) return EFFORT_PER_GARBAGE_STEP;
    if (compaction->is_running) {
        if (is_urgent || !mono_before(now, compaction->next_slice_at))
            return advance(compaction, keyspace, marks);
        *due_at = compaction->next_slice_at;
        return 0;
    }
    *due_at = watch_waste(compaction, heap, marks, now);
    if (!compaction->is_requested && !is_pressed(compaction, heap, marks) && mono_before(now, *due_at))
        return 0;
    begin_series(compaction, heap, marks);
    return EFFORT_PER_CHUNK;
}

struct mono_time compaction_step(struct compaction *compaction, struct keyspace *keyspace, size_t limit,
                                 struct mono_time now) {
    struct heap *heap = &keyspace->heap;
    struct mono_time due_at = MONO_NEVER;
    size_t effort = 0;
    compaction->has_grown |= heap->reserved > compaction->last_reserved;
    for (size_t spent = 1; spent > 0 && effort < SLICE_BLOCKS; effort += spent)
        spent = work(compaction, keyspace, marks_for(heap, limit), now, &due_at);
    compaction->allowance = allowance_of(compaction, heap, marks_for(heap, limit));
    compaction->last_reserved = heap->reserved;
    if (effort < SLICE_BLOCKS) return due_at;
    compaction->next_slice_at = mono_add(now, LEISURE_PAUSE);
    return now;
}
