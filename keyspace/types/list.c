#include "keyspace/types/value.h"

/* SCAFFOLD */
const struct value_class list_class = {"list"};
