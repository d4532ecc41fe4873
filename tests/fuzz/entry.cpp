#include <cstdint>

#include "target.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  isoplan::fuzz::FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
