#include "node/commands/sketch.h"

#include <endian.h>

enum {
    REGISTER_MASK = (1 << REGISTER_BITS) - 1,
    ENCODING_OFFSET = 4,
    DENSE_BYTES = SKETCH_HEADER_BYTES + REGISTERS_PACKED_BYTES,
    SPARSE_BYTES_MAX = 3000, /* As Redis's default. */

    RUN_OF_VALUE = 0x80,
    RUN_IS_LONG = 0x40,
    SHORT_ZEROS_MAX = 64,
    SPARSE_RANK_MAX = 32,
    SPLIT_BYTES_MAX = 5, /* Long zeros on both sides of a value. */
};

enum encoding {
    ENCODING_DENSE,
    ENCODING_SPARSE,
};

struct run {
    unsigned rank, length;
};

bool sketch_has_sound_header(struct slice value) {
    if (value.length < SKETCH_HEADER_BYTES || memcmp(value.data, "HYLL", 4) != 0) return false;
    return sketch_is_dense(value) ? value.length == DENSE_BYTES
                                  : value.data[ENCODING_OFFSET] == ENCODING_SPARSE;
}

bool sketch_is_dense(struct slice sketch) {
    return sketch.data[ENCODING_OFFSET] == ENCODING_DENSE;
}

static uint64_t little_endian(const char *bytes, size_t length) {
    uint64_t word = 0;
    memcpy(&word, bytes, length);
    return le64toh(word);
}

int64_t sketch_cached_count(struct slice sketch) {
    return (int64_t)little_endian(sketch.data + SKETCH_COUNT_OFFSET, sizeof(uint64_t));
}

/* Austin Appleby's MurmurHash64A, with the seed that the format prescribes. */
static uint64_t murmur_hash(struct slice bytes) {
    const uint64_t factor = 0xc6a4a7935bd1e995;
    uint64_t hash = 0xadc83b19 ^ bytes.length * factor;
    for (; bytes.length >= sizeof hash; bytes = slice_skip(bytes, sizeof hash)) {
        uint64_t word = little_endian(bytes.data, sizeof word) * factor;
        hash = (hash ^ (word ^ word >> 47) * factor) * factor;
    }
    for (size_t i = 0; i < bytes.length; i++) hash ^= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
    if (bytes.length > 0) hash *= factor;
    hash = (hash ^ hash >> 47) * factor;
    return hash ^ hash >> 47;
}

struct sketch_mark sketch_mark_of(struct slice element) {
    uint64_t hash = murmur_hash(element), rest = hash >> REGISTER_INDEX_BITS;
    return (struct sketch_mark){hash % REGISTER_COUNT,
                                rest ? (unsigned)__builtin_ctzll(rest) + 1 : REGISTER_RANK_MAX};
}

struct sketch_patch sketch_dense_patch(struct slice sketch, struct sketch_mark mark) {
    /* The last register ends with the last byte, so its two bytes start one earlier. */
    size_t bit = 8 * SKETCH_HEADER_BYTES + mark.index * REGISTER_BITS, offset = MIN(bit / 8, DENSE_BYTES - 2);
    size_t shift = bit - 8 * offset;
    uint64_t window = little_endian(sketch.data + offset, 2), rank = window >> shift & REGISTER_MASK;
    if (rank >= mark.rank) return (struct sketch_patch){0};
    window += (mark.rank - rank) << shift;
    return (struct sketch_patch){offset, 2, {(char)window, (char)(window >> 8)}};
}

/* Returns false if no whole one is left. */
static ALWAYS_INLINE bool take_run(struct slice *runs, struct run *run) {
    if (runs->length == 0) return false;
    unsigned byte = (uint8_t)runs->data[0];
    if (byte / RUN_IS_LONG == 1) {
        if (runs->length == 1) return false;
        *run = (struct run){0, ((byte - RUN_IS_LONG) << 8 | (uint8_t)runs->data[1]) + 1};
        *runs = slice_skip(*runs, 2);
    } else {
        unsigned if_value = -(byte / RUN_OF_VALUE); /* A mask, since a branch here is often mispredicted. */
        *run = (struct run){(byte / 4 % SPARSE_RANK_MAX + 1) & if_value, (byte & (3 | ~if_value)) + 1};
        *runs = slice_skip(*runs, 1);
    }
    return true;
}

/* A run of a value is at most four long. An empty run takes no bytes. */
static char *put_run(char *at, struct run run) {
    if (run.length == 0) return at;
    unsigned length = run.length - 1;
    if (run.rank == 0 && run.length > SHORT_ZEROS_MAX) *at++ = (char)(RUN_IS_LONG | length >> 8);
    *at++ = (char)(run.rank == 0 ? length : RUN_OF_VALUE | (run.rank - 1) << 2 | length);
    return at;
}

bool sketch_merge(struct registers *registers, struct slice sketch) {
    struct slice rest = slice_skip(sketch, SKETCH_HEADER_BYTES);
    if (sketch_is_dense(sketch)) {
        registers_merge_packed(registers, rest.data);
        return true;
    }
    unsigned index = 0;
    for (struct run run; take_run(&rest, &run); index += run.length) {
        if (index + run.length > REGISTER_COUNT) return false;
        for (unsigned i = index; run.rank > 0 && i < index + run.length; i++)
            registers->ranks[i] = (uint8_t)MAX(registers->ranks[i], run.rank);
    }
    return index == REGISTER_COUNT && rest.length == 0;
}

void sketch_merge_dense(struct buffer *sketch, struct slice dense) {
    struct slice packed = slice_skip(dense, SKETCH_HEADER_BYTES);
    if (sketch->length == SKETCH_HEADER_BYTES) {
        sketch->data[ENCODING_OFFSET] = ENCODING_DENSE;
        buffer_append(sketch, packed);
    } else {
        buffer_reserve(sketch, 1);
        registers_raise_packed(sketch->data + SKETCH_HEADER_BYTES, packed.data);
    }
}

/* Needs room for a dense sketch. Returns NULL if the registers are too many or too high. */
static char *put_sparse(char *at, const uint8_t *ranks) {
    const char *limit = at + SPARSE_BYTES_MAX - SKETCH_HEADER_BYTES;
    for (unsigned index = 0, start = 0; at <= limit; start = ++index) {
        while (index + 8 <= REGISTER_COUNT && little_endian((const char *)ranks + index, 8) == 0) index += 8;
        while (index < REGISTER_COUNT && ranks[index] == 0) index++;
        at = put_run(at, (struct run){0, index - start});
        if (index == REGISTER_COUNT) return at;
        if (ranks[index] > SPARSE_RANK_MAX) break;
        at = put_run(at, (struct run){ranks[index], 1});
    }
    return NULL;
}

void sketch_assign(struct buffer *sketch, const struct registers *registers, bool as_dense) {
    sketch->length = SKETCH_HEADER_BYTES;
    char *start = buffer_reserve(sketch, DENSE_BYTES);
    char *end = as_dense ? NULL : put_sparse(start, registers->ranks);
    if (!end) registers_pack(registers, start);
    sketch->data[ENCODING_OFFSET] = end ? ENCODING_SPARSE : ENCODING_DENSE;
    sketch->length = end ? (size_t)(end - sketch->data) : DENSE_BYTES;
}

static bool add_by_turning_dense(struct buffer *sketch, struct sketch_mark mark) {
    struct registers registers = {0};
    registers.ranks[mark.index] = (uint8_t)mark.rank;
    if (!sketch_merge(&registers, buffer_slice(sketch))) return false;
    sketch_assign(sketch, &registers, true);
    return true;
}

/* Skips runs eight at a time, while they take a byte each and end within `*registers`, which it reduces. */
static void skip_short_runs(struct slice *runs, unsigned *registers) {
    const uint64_t each_byte = 0x0101010101010101, each_pair = 0x0001000100010001;
    for (; runs->length >= 8; *runs = slice_skip(*runs, 8)) {
        uint64_t word = little_endian(runs->data, 8), values = word >> 7 & each_byte;
        uint64_t lengths = (word & 0x3f * each_byte & ~(0x3c * values)) + each_byte;
        uint64_t total = ((lengths + (lengths >> 8)) & 0xff * each_pair) * each_pair >> 48;
        if (word >> 6 & each_byte & ~values || total > *registers) return;
        *registers -= (unsigned)total;
    }
}

/* Cuts the run that holds the register in three. Equal neighbours are not joined: that would save a byte in
 * fifty, and a sketch that shrinks must be recorded whole. */
static bool add_to_sparse(struct buffer *sketch, struct sketch_mark mark, bool *has_changed) {
    buffer_reserve(sketch, SPLIT_BYTES_MAX);
    struct slice rest = slice_skip(buffer_slice(sketch), SKETCH_HEADER_BYTES);
    struct run run = {0};
    unsigned before = mark.index;
    size_t start;
    do {
        before -= run.length;
        skip_short_runs(&rest, &before);
        start = sketch->length - rest.length;
        if (!take_run(&rest, &run)) return false;
    } while (before >= run.length);
    if (run.rank >= mark.rank) return true;

    *has_changed = true;
    char split[SPLIT_BYTES_MAX], *end = put_run(split, (struct run){run.rank, before});
    end = put_run(end, (struct run){mark.rank, 1});
    end = put_run(end, (struct run){run.rank, run.length - before - 1});
    size_t size = (size_t)(end - split), length = start + size + rest.length;
    if (mark.rank > SPARSE_RANK_MAX || length > SPARSE_BYTES_MAX) return add_by_turning_dense(sketch, mark);
    memmove(sketch->data + start + size, rest.data, rest.length);
    memcpy(sketch->data + start, split, size);
    sketch->length = length;
    return true;
}

bool sketch_add(struct buffer *sketch, struct sketch_mark mark, bool *has_changed) {
    if (!sketch_is_dense(buffer_slice(sketch))) return add_to_sparse(sketch, mark, has_changed);
    struct sketch_patch patch = sketch_dense_patch(buffer_slice(sketch), mark);
    memcpy(sketch->data + patch.offset, patch.bytes, patch.length);
    *has_changed |= patch.length > 0;
    return true;
}

bool sketch_count(struct slice sketch, int64_t *count) {
    struct slice rest = slice_skip(sketch, SKETCH_HEADER_BYTES);
    if (sketch_is_dense(sketch)) {
        struct registers registers = {0};
        registers_merge_packed(&registers, rest.data);
        *count = registers_count(&registers);
        return true;
    }
    unsigned registers_by_rank[REGISTER_RANK_MAX + 1] = {0}, total = 0;
    for (struct run run; total <= REGISTER_COUNT && take_run(&rest, &run); total += run.length)
        registers_by_rank[run.rank] += run.length;
    if (total != REGISTER_COUNT || rest.length > 0) return false;
    *count = registers_estimate(registers_by_rank);
    return true;
}
