/* LCS: the longest common subsequence of two strings.
 *
 * In the usual table, cell (i, j) is the answer for a[0..i] and b[0..j]. Along a row it rises by one or not
 * at all, so we keep one bit a cell: whether it rose. One addition then makes 64 cells of the next row,
 * as in Crochemore, Iliopoulos, Pinzon and Reid, "A fast and practical bit-vector algorithm for the longest
 * common subsequence problem" (2001). */
#include "node/commands/families.h"
#include "node/commands/reply_field.h"
#include "node/commands/string_value.h"

#include <limits.h>

/* Redis's limit, which comes of four bytes a cell. Here it bounds the time. */
#define CELLS_MAX (STRING_MAX / 4)

struct request {
    bool length_only, indexes, with_lengths;
    int64_t shortest_run;
};

/* A row has a bit for each byte of `b`, lowest first. Rows are whole bytes apart, but are read and written in
 * words: what a word holds past a row's end does no harm, since carries only travel upward. */
struct grid {
    struct slice a, b;
    size_t row_bytes;
    unsigned char *rises; /* A row for each byte of `a`. */
};

/* Consecutive bytes that the subsequence takes from both strings. */
struct run {
    size_t in_a, in_b, length;
};

static bool rises_at(const struct grid *grid, size_t i, size_t j) {
    return grid->rises[i * grid->row_bytes + j / CHAR_BIT] >> j % CHAR_BIT & 1;
}

static size_t size_of_rows(const struct grid *grid, size_t count) {
    return count * grid->row_bytes + sizeof(uint64_t);
}

static uint64_t word_at(const unsigned char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* `above` is NULL for the first row. */
static void fill_row(unsigned char *row, const unsigned char *above, const unsigned char *matches,
                     size_t bytes) {
    unsigned __int128 sum = 0;
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t flat = above ? ~word_at(above + at) : UINT64_MAX, matching = word_at(matches + at);
        sum = (sum >> 64) + flat + (flat & matching);
        uint64_t rises = htole64(~((uint64_t)sum | (flat & ~matching)));
        memcpy(row + at, &rises, sizeof rises);
    }
}

/* Returns the length of the subsequence. */
static size_t fill(const struct grid *grid, struct memory *scratch) {
    const unsigned char *a = (const void *)grid->a.data, *b = (const void *)grid->b.data;
    /* Each letter of `a` gets a row of where `b` has it. Row 0 takes the other letters. */
    uint16_t row_of[UCHAR_MAX + 1] = {0}, rows = 1;
    for (size_t i = 0; i < grid->a.length; i++)
        if (!row_of[a[i]]) row_of[a[i]] = rows++;
    size_t bytes = grid->row_bytes;
    unsigned char *matches = memory_allocate(scratch, size_of_rows(grid, rows));
    for (size_t j = 0; j < grid->b.length; j++)
        matches[row_of[b[j]] * bytes + j / CHAR_BIT] |= (unsigned char)(1 << j % CHAR_BIT);
    for (size_t i = 0; i < grid->a.length; i++) {
        unsigned char *row = grid->rises + i * bytes;
        fill_row(row, i > 0 ? row - bytes : NULL, matches + row_of[a[i]] * bytes, bytes);
    }
    memory_free(scratch, matches, size_of_rows(grid, rows));

    size_t length = 0;
    for (size_t j = 0; grid->a.length > 0 && j < grid->b.length; j++)
        length += rises_at(grid, grid->a.length - 1, j);
    return length;
}

static struct run after_last_run(const struct grid *grid) {
    return (struct run){grid->a.length, grid->b.length};
}

/* Steps back to the run before this one. On a tie it gives up a byte of `b`, as Redis does. */
static bool previous_run(const struct grid *grid, struct run *run) {
    run->length = 0;
    while (run->in_a > 0 && run->in_b > 0) {
        if (grid->a.data[run->in_a - 1] == grid->b.data[run->in_b - 1]) {
            *run = (struct run){run->in_a - 1, run->in_b - 1, run->length + 1};
        } else if (run->length > 0) {
            break;
        } else if (rises_at(grid, run->in_a - 1, run->in_b - 1)) {
            run->in_a--;
        } else {
            run->in_b--;
        }
    }
    return run->length > 0;
}

static void reply_subsequence(const struct call *call, const struct grid *grid, size_t length) {
    struct buffer text = {.memory = call->scratch};
    char *start = buffer_reserve(&text, length) + length;
    for (struct run run = after_last_run(grid); previous_run(grid, &run);) {
        start -= run.length;
        memcpy(start, grid->a.data + run.in_a, run.length);
    }
    reply_bulk(call->reply, (struct slice){start, length});
    buffer_release(&text);
}

static void reply_range(struct reply *reply, size_t first, size_t length) {
    reply_array(reply, 2);
    reply_integer(reply, (int64_t)first);
    reply_integer(reply, (int64_t)(first + length - 1));
}

static void reply_runs(struct reply *reply, const struct grid *grid, const struct request *request) {
    size_t count = 0;
    for (struct run run = after_last_run(grid); previous_run(grid, &run);)
        count += (int64_t)run.length >= request->shortest_run;
    reply_array(reply, count);
    for (struct run run = after_last_run(grid); previous_run(grid, &run);) {
        if ((int64_t)run.length < request->shortest_run) continue;
        reply_array(reply, request->with_lengths ? 3 : 2);
        reply_range(reply, run.in_a, run.length);
        reply_range(reply, run.in_b, run.length);
        if (request->with_lengths) reply_integer(reply, (int64_t)run.length);
    }
}

static enum status read_request(struct call *call, struct request *request) {
    *request = (struct request){0};
    for (size_t i = 3; i < call->count; i++) {
        if (slice_is(call->args[i], "len")) {
            request->length_only = true;
        } else if (slice_is(call->args[i], "idx")) {
            request->indexes = true;
        } else if (slice_is(call->args[i], "withmatchlen")) {
            request->with_lengths = true;
        } else if (slice_is(call->args[i], "minmatchlen") && i + 1 < call->count) {
            TRY(call_integer(call, ++i, &request->shortest_run));
        } else {
            return STATUS_SYNTAX;
        }
    }
    if (request->length_only && request->indexes)
        return call_fail(call, "ERR If you want both the length and indexes, please just use IDX.");
    return STATUS_OK;
}

static enum status lcs(struct call *call) {
    struct item a, b;
    struct request request;
    if (string_find(call, 1, ACCESS_READ, &a) != STATUS_OK ||
        string_find(call, 2, ACCESS_READ, &b) != STATUS_OK)
        return call_fail(call, "ERR The specified keys must contain string values");
    struct grid grid = {.a = string_of(&a), .b = string_of(&b)};
    TRY(read_request(call, &request));
    if ((grid.a.length + 1) * (grid.b.length + 1) > CELLS_MAX)
        return call_fail(call,
                         "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");

    grid.row_bytes = (grid.b.length + CHAR_BIT - 1) / CHAR_BIT;
    size_t size = size_of_rows(&grid, grid.a.length);
    grid.rises = memory_allocate(call->scratch, size);
    size_t length = fill(&grid, call->scratch);
    if (request.indexes) {
        reply_map(call->reply, 2);
        reply_text(call->reply, "matches");
        reply_runs(call->reply, &grid, &request);
        reply_field_integer(call->reply, "len", (int64_t)length);
    } else if (request.length_only) {
        reply_integer(call->reply, (int64_t)length);
    } else {
        reply_subsequence(call, &grid, length);
    }
    memory_free(call->scratch, grid.rises, size);
    return STATUS_OK;
}

const struct command lcs_commands[] = {
    {"lcs", lcs, .arity = -3, .flags = READS, .keys = {1, 2, 1}},
    {0},
};
