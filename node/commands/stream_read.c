/* SCAFFOLD */
#include "node/commands/families.h"

const struct command stream_read_commands[] = {{0}};
