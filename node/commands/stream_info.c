/* SCAFFOLD */
#include "node/commands/families.h"

const struct command stream_info_commands[] = {{0}};
