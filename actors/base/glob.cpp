#include "base/glob.hpp"

#include <fnmatch.h>

#include <string>
#include <vector>

#include "base/text.hpp"

namespace paddock {

namespace {

std::string_view take_name(std::string_view& path) {
  const auto name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(name.size() + 1, path.size()));
  return name;
}

/// Most patterns of a long list are ruled out so, with no allocation.
bool differs_before_any_wildcard(std::string_view pattern, std::string_view path) {
  while (!pattern.empty()) {
    const auto part = take_name(pattern);
    if (part.empty() || part == ".") continue;
    if (part == "**" || take_name(path) != part) {
      return std::ranges::none_of(part, [](char c) { return c == '*' || c == '?' || c == '[' || c == '\\'; });
    }
  }
  return false;
}

}  // namespace

bool path_matches(std::string_view pattern, std::string_view path) {
  if (differs_before_any_wildcard(pattern, path)) return false;
  const auto names = split(path, '/');
  // reached[n]: the pattern so far can account for exactly the first n names.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const auto part : split(pattern, '/')) {
    if (part.empty() || part == ".") continue;
    std::vector<bool> next(reached.size());
    for (std::size_t n = 0; n < reached.size(); ++n) {
      if (part == "**") {
        next[n] = reached[n] || (n > 0 && next[n - 1]);
      } else if (n > 0 && reached[n - 1]) {
        next[n] =
            part == names[n - 1] || ::fnmatch(std::string(part).c_str(), std::string(names[n - 1]).c_str(), 0) == 0;
      }
    }
    reached = std::move(next);
  }
  return std::find(reached.begin(), reached.end(), true) != reached.end();
}

bool is_plain_relative_path(std::string_view path) {
  return !path.contains('\0') && std::ranges::none_of(split(path, '/'), [](std::string_view name) {
    return name.empty() || name == "." || name == "..";
  });
}

}  // namespace paddock
