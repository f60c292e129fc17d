/* tests/fuzz/fuzz.h: what libFuzzer calls with each input. A failed assertion is a finding. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
