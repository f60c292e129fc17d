/* SCAFFOLD */
#include "node/commands/families.h"

const struct command slowlog_commands[] = {{0}};
