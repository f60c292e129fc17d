/* node/io/signals.h: SIGINT and SIGTERM. libuv would report them only between callbacks, and a script that
 * never ends is inside one. */
#pragma once

#include "node/io/loop.h"

/* From now on each of them wakes the loop. NULL ends that, before the loop is finished. */
void signals_catch(struct loop *loop);

bool signals_are_pending(void);
int signals_take(void); /* Returns the number of one, or 0. */
