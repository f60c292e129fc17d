/* node/commands/registers.h: a HyperLogLog's registers, and the count that they stand for.
 * Packed, they take six bits each, lowest first. */
#pragma once

#include <stdint.h>

enum {
    REGISTER_INDEX_BITS = 14,
    REGISTER_COUNT = 1 << REGISTER_INDEX_BITS,
    REGISTER_RANK_MAX = 64 - REGISTER_INDEX_BITS + 1,
    REGISTER_BITS = 6,
    REGISTERS_PACKED_BYTES = REGISTER_COUNT * REGISTER_BITS / 8,
};

struct registers {
    uint8_t ranks[REGISTER_COUNT];
};

/* Raises each register to its packed twin. Reads four bytes before those. */
void registers_merge_packed(struct registers *registers, const char *packed);
/* The same, with no unpacking. Reads one byte past `packed`. */
void registers_raise_packed(char *packed, const char *other);
void registers_pack(const struct registers *registers, char *packed); /* Writes four bytes too many. */

int64_t registers_count(const struct registers *registers);
/* The same, from how many registers have each rank. */
int64_t registers_estimate(const unsigned *registers_by_rank);
