#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"
#include "proto/control.pb.h"
#include "proto/relay.pb.h"

namespace paddock::cli {

struct ProviderKey {
  Provider provider;
  std::string key;
};

/// The key of each provider that the run's entrants use. Refuses an agent that carries one of them itself.
/// None if the relay is on a paired host, which reads its own.
Result<std::vector<ProviderKey>> keys_of_entrants(const Config& config, const wire::RunSpec& spec);
/// Refuses a task, or a mission's project, that would carry one of them into a sandbox.
Result<> refuse_keys_in_work(const wire::RunSpec& spec, const std::vector<ProviderKey>& keys);
/// Both of the above.
Result<std::vector<ProviderKey>> resolve_keys(const Config& config, const wire::RunSpec& spec);
/// Straight to the relay's socket: the controller never sees a key.
Result<> deliver_keys(const StateFolder& state, const std::string& run, const std::vector<ProviderKey>& keys);

/// With the proxy and the authorities that this process's environment names.
wire::KeyDelivery delivery_of(const std::string& run, const ProviderKey& key);
Result<> deliver(const StateFolder& state, const wire::KeyDelivery& delivery);

}  // namespace paddock::cli
