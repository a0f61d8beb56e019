#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace paddock {

/// Levels of objects and lists: none for a plain value.
inline std::size_t depth_of(const Json& value) {
  if (!value.is_structured()) return 0;
  std::size_t deepest = 0;
  for (const auto& part : value) deepest = std::max(deepest, depth_of(part));
  return deepest + 1;
}

}  // namespace paddock
