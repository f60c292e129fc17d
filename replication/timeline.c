#include "replication/timeline.h"

enum {
    MARKS_MAX = 16384
};

struct mark {
    uint64_t start;
    struct mono_time written_at;
};

static struct mark *marks_of(const struct timeline *timeline) {
    return (struct mark *)(void *)timeline->marks.data;
}

static size_t mark_count(const struct timeline *timeline) {
    return timeline->marks.length / sizeof(struct mark);
}

/* The last mark that starts at or before `offset`, or else the first. */
static size_t index_of(const struct timeline *timeline, uint64_t offset) {
    size_t low = 0;
    for (size_t high = mark_count(timeline); high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(marks_of(timeline)[middle].start <= offset ? &low : &high) = middle;
    }
    return low;
}

static void make_room(struct timeline *timeline, uint64_t needed) {
    size_t first = index_of(timeline, needed), kept = 0;
    size_t step = first < MARKS_MAX / 4 ? 2 : 1;
    for (size_t i = first; i < mark_count(timeline); i += step)
        marks_of(timeline)[kept++] = marks_of(timeline)[i];
    timeline->marks.length = kept * sizeof(struct mark);
}

void timeline_mark(struct timeline *timeline, uint64_t end, struct mono_time now, uint64_t needed) {
    if (end == timeline->end) return;
    struct mark mark = {timeline->end, now};
    timeline->end = end;
    size_t count = mark_count(timeline);
    if (count > 0 && mono_since(now, marks_of(timeline)[count - 1].written_at) < MILLISECOND) return;
    if (count == MARKS_MAX) make_room(timeline, needed);
    buffer_append(&timeline->marks, (struct slice){(const char *)&mark, sizeof mark});
}

int64_t timeline_age(const struct timeline *timeline, uint64_t offset, struct mono_time now) {
    if (offset >= timeline->end || mark_count(timeline) == 0) return 0;
    return MAX(0, mono_since(now, marks_of(timeline)[index_of(timeline, offset)].written_at));
}
