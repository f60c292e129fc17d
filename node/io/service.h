/* node/io/service.h: what an init system expects of a server: daemonize, pidfile and supervised. */
#pragma once

#include "keyspace/base/buffer.h"
#include "node/config/config.h"
#include "replication/host.h"

struct service_process {
    int parent; /* A pipe to the process that waits to exit, or -1. */
    bool wrote_pidfile;
};

/* Before any thread starts. With daemonize it returns only in the child, and the parent exits once that is
 * ready or has failed, so that its status and messages are the start's. */
void service_begin(struct service_process *process, const struct config *config);
void service_ready(struct service_process *process, const struct config *config, struct host *host);
void service_end(const struct service_process *process, const struct config *config);
