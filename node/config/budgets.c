#include "node/config/budgets.h"

#include "keyspace/compaction.h"
#include "node/config/load.h"

enum {
    BUDGET_SHARE = 16,
    KERNEL_SHARE = 32, /* For page tables and sockets, which count against the container too. */
};

#define PROGRAM_BYTES (12 * MIB)
#define LEAST_BACKLOG_BYTES (20 * MIB) /* Replicas may lag by about this much, whatever the budget. */

static int64_t share_of(size_t memory) {
    return (int64_t)MAX(memory / BUDGET_SHARE, MIB);
}

void budgets_fit_defaults(struct config *config, struct machine_memory machine) {
    config->machine = machine;
    if (machine.physical == 0) return;
    /* Outside a container nothing is killed at a fixed mark, and a big value needs a big buffer. */
    int64_t share = machine.container ? share_of(machine.container) : 4 * share_of(machine.physical);
    config->maxmemory_clients = MIN(config->maxmemory_clients, share);
    config->maxmemory_scripts = MIN(config->maxmemory_scripts, share);
    config->repl_backlog_size = MIN(config->repl_backlog_size, share);
}

/* Settings that ask for too much still leave the data a quarter. */
static size_t less(size_t bytes, size_t taken) {
    return MAX(bytes - MIN(bytes, taken), bytes / 4);
}

/* Whose heap, with its slack, fits in what the program, the backlog and `others` leave. */
static size_t dataset_beside(const struct config *config, size_t others) {
    size_t container = config->machine.container;
    if (config_is_clustered(config)) others += MAX((size_t)config->repl_backlog_size, LEAST_BACKLOG_BYTES);
    size_t heap = less(container, PROGRAM_BYTES + container / KERNEL_SHARE + others);
    return less(heap, compaction_slack(heap));
}

size_t budgets_capacity(const struct config *config) {
    return config->machine.container ? dataset_beside(config, 0) : SIZE_MAX;
}

size_t budgets_limit(const struct config *config) {
    size_t container = config->machine.container;
    if (container == 0) return (size_t)config->maxmemory;
    size_t capacity = budgets_capacity(config), most = less(capacity, compaction_slack(capacity) * 3 / 4);
    if (config->maxmemory > 0) return MIN((size_t)config->maxmemory, most);
    /* A value that fills the clients' budget is then stored, past the limit, and copied to the backlog.
     * Scripts may use that room instead. */
    int64_t budget = config->maxmemory_clients > 0 ? config->maxmemory_clients : share_of(container);
    size_t clients = MIN((size_t)budget, container);
    size_t copies = MAX(2 * MIN(clients, STRING_MAX), MIN((size_t)config->maxmemory_scripts, container));
    return MIN(dataset_beside(config, clients + copies), most);
}
