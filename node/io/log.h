/* node/io/log.h: the log, on standard output.
 *
 * A thread of its own writes it, so a reader that stalls stops neither loop. Lines that do not fit in the
 * queue meanwhile are counted, and dropped. */
#pragma once

#include "replication/host.h"

void log_start(void);
void log_write(enum log_level level, const char *line); /* From any thread. */
void log_stop(void); /* Waits a second at most for the last lines to be taken. */
