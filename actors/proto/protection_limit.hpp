#pragma once

namespace paddock {

/// Each rule of a read-only task is a mount, and the kernel allows 100,000 of those in a namespace.
inline constexpr int max_protection_rules = 20'000;

}  // namespace paddock
