/* SCAFFOLD */
#include "node/commands/families.h"

const struct command stream_claim_commands[] = {{0}};
