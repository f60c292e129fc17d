/* node/acl/categories.h: Redis's ACL categories, and the commands in each. */
#pragma once

#include "node/commands/catalog.h"

struct acl_category {
    const char *name; /* Without the '@'. */
    unsigned bit;
};

extern const struct acl_category acl_categories[]; /* In Redis's order, and ended by an empty row. */

unsigned acl_categories_of(const struct catalog_entry *entry); /* Their bits. */
unsigned acl_category_find(struct slice name);                 /* Ignores case. 0 if there is none. */
