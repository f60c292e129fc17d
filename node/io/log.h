/* node/io/log.h: the log, on standard output or in `logfile`.
 *
 * A thread of its own writes it, so a reader that stalls stops neither loop. Lines that do not fit in the
 * queue meanwhile are counted, and dropped. */
#pragma once

#include "node/config/finish.h"
#include "replication/host.h"

/* Before log_start. If `logfile` cannot be written, appends a message for the operator to `problem`. */
MUST_USE bool log_configure(const struct config *config, struct buffer *problem);
void log_set_level(enum loglevel level);
void log_start(void);
void log_write(enum log_level level, const char *line); /* From any thread. */
void log_stop(void); /* Waits a second at most for the last lines to be taken. */
