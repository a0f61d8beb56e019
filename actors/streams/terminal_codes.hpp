#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace paddock::streams {

/// Without the colours and other control sequences that programs print even into a pipe. Not yet printable.
inline std::string without_colours(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t start = 0; (start = bytes.find("\x1b[")) != std::string_view::npos;) {
    text += bytes.substr(0, start);
    bytes.remove_prefix(std::min(bytes.find_first_not_of("0123456789;:?", start + 2), bytes.size() - 1) + 1);
  }
  return text += bytes;
}

/// Likewise, and a carriage return ends its line.
inline std::string without_terminal_codes(std::string_view bytes) {
  const auto plain = without_colours(bytes);
  std::string text;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    if (plain.compare(at, 2, "\r\n") != 0) text += plain[at] == '\r' ? '\n' : plain[at];
  }
  return text;
}

}  // namespace paddock::streams
