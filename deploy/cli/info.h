/* deploy/cli/info.h: reads the text of INFO. */
#pragma once

#include <stdint.h>

const char *info_text(const char *info, const char *name); /* From the field's value on, or "". */
uint64_t info_number(const char *info, const char *name);  /* 0 if it is missing or negative. */
