#include "node/io/reload.h"

#include "node/io/certificates.h"
#include "node/io/system.h"

static void on_hangup(uv_signal_t *signal, int number) {
    (void)number;
    struct node *node = signal->data;
    struct buffer problem = {.memory = &node->memory};
    if (certificates_load(&node->config, &problem)) {
        host_log(node->host, LOG_NOTICE, "Received SIGHUP, and read the certificates again");
    } else {
        host_log(node->host, LOG_WARNING, "Received SIGHUP, but kept the old certificates: %.*s",
                 (int)problem.length, problem.data);
    }
    buffer_release(&problem);
}

void reload_on_hangup(uv_signal_t *signal, struct loop *loop, struct node *node) {
    if (!config_uses_tls(&node->config)) return;
    system_require(uv_signal_init(&loop->uv, signal), "catching SIGHUP");
    signal->data = node;
    system_require(uv_signal_start(signal, on_hangup, SIGHUP), "catching SIGHUP");
}
