/* keyspace/drain.h: chooses the chunks and pages that one pass of compaction empties: the sparsest, and only
 * as many as the holes in the rest can take in. What is draining takes no new blocks, and heap_relocate moves
 * blocks out of it.
 *
 * Each step deals with one chunk. The heap may be used in between. */
#pragma once

#include "keyspace/heap.h"

enum {
    DRAIN_GRADES = 128
};

enum drain_stage {
    DRAIN_SURVEYING,
    DRAIN_CHOOSING_CHUNKS,
    DRAIN_CHOOSING_PAGES,
    DRAIN_CHOSEN,
    DRAIN_REOPENING,
    DRAIN_OVER,
};

struct drain {
    enum drain_stage stage;
    unsigned caution;                     /* Each unit halves the number of chunks. */
    size_t holes;                         /* In bytes, not counting what every chunk is bound to waste. */
    size_t chunks_by_grade[DRAIN_GRADES]; /* The higher, the fuller. After the survey, those to be chosen. */
    /* The chunk with the most free runs is kept, for the blocks that fit in no hole. */
    struct drain_refuge {
        uintptr_t address;
        size_t free_granules, grade;
    } refuge;
    struct drain_class {
        size_t pages, live;
        size_t room; /* Free blocks that nothing chosen so far needs. */
    } classes[HEAP_SIZE_CLASSES];
};

/* Steps then lead to DRAIN_CHOSEN, or to DRAIN_OVER if there is too little to gain. */
void drain_begin(struct drain *drain, struct heap *heap, unsigned caution);
void drain_end(struct drain *drain, struct heap *heap); /* Steps then lead to DRAIN_OVER. */
void drain_step(struct drain *drain, struct heap *heap);

void drain_set_chunk(struct heap *heap, struct region *chunk, bool is_draining); /* With all its pages. */
