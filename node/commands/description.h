/* node/commands/description.h: a command's row, in the form in which Redis describes its commands. */
#pragma once

#include "node/commands/catalog.h"

void description_reply(struct reply *reply, const struct catalog_entry *entry); /* One of COMMAND INFO's. */
/* What the command does with a key that has this letter of command_access. */
void description_reply_key_flags(struct reply *reply, const struct command *command, char access);
