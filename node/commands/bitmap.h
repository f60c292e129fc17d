/* node/commands/bitmap.h: what BITFIELD shares with the other commands on bits. */
#pragma once

#include "node/commands/call.h"

/* Reads a number of `unit`s, each of at most 64 bits, as an offset in bits within the longest string. */
MUST_USE enum status bitmap_parse_offset(struct call *call, struct slice text, size_t unit, size_t *offset);
