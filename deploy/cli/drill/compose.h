/* deploy/cli/drill/compose.h: a running cluster of deploy/compose.yaml or deploy/shards/compose.yaml.
 *
 * A container counts only if it carries both the project's label and that of a Mayfly node. It is known by
 * the port that it publishes. On any failure, `problem` says why. */
#pragma once

#include "deploy/cli/survey.h"

#include <jansson.h>

struct compose {
    const char *project;
    json_t *containers; /* As `docker inspect` last described them. */
    char *password;
    bool has_plugin; /* Otherwise Compose is the program docker-compose. */
};

/* Close it either way. */
MUST_USE bool compose_open(struct compose *compose, const char *project, struct line *problem);
void compose_close(struct compose *compose);
struct survey *compose_survey(const struct compose *compose, struct access access);

/* `verb` is Docker's, such as pause. */
bool compose_order(struct compose *compose, uint16_t port, const char *verb, struct line *problem);
/* From its peers and from clients in containers. Its published ports go on working. */
bool compose_disconnect(struct compose *compose, uint16_t port, struct line *problem);
bool compose_reconnect(struct compose *compose, uint16_t port, struct line *problem);
/* The second replaces what the first stopped, with a container that has its volumes, but another IP. */
bool compose_stop(struct compose *compose, uint16_t port, struct line *problem);
bool compose_recreate(struct compose *compose, uint16_t port, struct line *problem);
