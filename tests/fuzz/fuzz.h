/* What libFuzzer calls. A target reports a broken promise through `assert`. */
#ifndef MOONSTEP_TESTS_FUZZ_H
#define MOONSTEP_TESTS_FUZZ_H

#undef NDEBUG
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
