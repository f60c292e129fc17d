/* keyspace/base/secret.h: a password as the whole text of a file. */
#pragma once

#include "keyspace/base/macros.h"
#include "keyspace/base/slice.h"

/* Takes a byte order mark and the last line endings off `text`. Spaces stay, since a password may have them.
 * Returns NULL, or what is wrong with the file, as in "is empty". */
MUST_USE const char *secret_trim(struct slice *text);
