#include "isoplan/types/display.h"

#include "isoplan/types/format.h"
#include "isoplan/types/valid_utf8.h"

namespace isoplan {

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : as_valid_utf8(text)) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < 0x20 || byte == 0x7F ? format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

std::string shortened(std::string_view text, size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  size_t end = most_bytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace isoplan
