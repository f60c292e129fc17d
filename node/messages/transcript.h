/* node/messages/transcript.h: puts a change record into the words of a command, for people to read. */
#pragma once

#include "keyspace/change.h"

/* Appends the words to a pack, and may stop once that holds `most` bytes. Deadlines become Unix times. Where
 * Redis has no command that says the same, the record's own name stands in. */
void transcribe(const struct change *change, int64_t wall_offset_ms, size_t most, struct buffer *words);
