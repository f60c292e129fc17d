#include "keyspace/types/value.h"

/* SCAFFOLD */
const struct value_class stream_class = {"stream"};
