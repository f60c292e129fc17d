#include "node/scripting/scripting.h"

#include "node/node.h"

/* SCAFFOLD */
#pragma GCC diagnostic ignored "-Wunused-parameter"
void scripting_destroy(struct node *node) {
}
struct scripting_facts scripting_describe(const struct node *node) {
    return (struct scripting_facts){0};
}
