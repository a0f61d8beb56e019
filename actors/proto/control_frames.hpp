#pragma once

#include <cstddef>

#include "base/units.hpp"

namespace paddock {

/// The most that one frame on the controller's socket may hold.
inline constexpr std::size_t max_control_frame_bytes = 256 * MiB;

}  // namespace paddock
