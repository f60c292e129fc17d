/* node/messages/monitor.h: the lines that MONITOR shows. They wait for the end of their unit, since a monitor
 * may be running a transaction of its own. */
#pragma once

#include "node/commands/call.h"

/* After a client's command has run. */
void monitor_command(const struct call *call);

/* On a replica: a record from the primary, as the command that it amounts to. */
void monitor_change(struct node *node, const struct change *change);

void monitor_flush(struct node *node);
