/* node/commands/help.h: HELP, made from the rows of a command's subcommands, and the errors that point to it.
 */
#pragma once

#include "node/commands/call.h"

enum status help_reply(struct call *call); /* The handler of every HELP. */

enum status help_refuse_subcommand(struct call *call); /* There is none of that name. */
enum status help_refuse_arguments(struct call *call);  /* They fit its arity, but none of its forms. */
