#include "node/resp/real.h"

#include <stdio.h>

/* SCAFFOLD */
bool real_parse(struct slice text, double *value) {
    (void)text;
    *value = 0;
    return false;
}
struct slice real_format(char room[REAL_TEXT_MAX], double value) {
    return (struct slice){room, (size_t)snprintf(room, REAL_TEXT_MAX, "%.17g", value)};
}
void reply_real(struct reply *reply, double value) {
    char room[REAL_TEXT_MAX];
    reply_bulk(reply, real_format(room, value));
}
