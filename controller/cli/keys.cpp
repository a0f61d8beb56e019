#include "cli/keys.hpp"

#include <fcntl.h>

#include <set>

#include "agents/entrants.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"
#include "campaigns/run_suites.hpp"
#include "cli/connection.hpp"
#include "cli/key_routes.hpp"
#include "cli/played_models.hpp"
#include "cli/task_admission.hpp"
#include "http/proxy.hpp"
#include "proto/fault.hpp"
#include "proto/players.hpp"
#include "proto/roster_file.hpp"
#include "suites/build_context.hpp"

namespace paddock::cli {

namespace {

constexpr std::chrono::minutes reply_patience{2};

Failure unreachable(const StateFolder& state, std::string_view cause) {
  return failure(formatted("cannot hand the keys to the relay: {}", cause),
                 formatted("nothing was started; try again, and see {}", state.daemon_log().string()));
}

std::vector<std::string> secrets_of(const std::vector<ProviderKey>& keys) {
  std::vector<std::string> secrets;
  for (const auto& one : keys) {
    if (!one.key.empty()) secrets.push_back(one.key);
  }
  return secrets;
}

/// A context's file may be too large to hold.
Result<bool> file_holds_any(const Path& path, const std::vector<std::string>& keys) {
  const auto file = TRY(open_file(path, O_RDONLY));
  const auto overlap = std::ranges::max(keys, {}, &std::string::size).size();
  for (std::string window;; window.erase(0, window.size() - std::min(window.size(), overlap))) {
    const auto more = TRY(read_some(file.get()));
    if (more.empty()) return false;
    window += more;
    if (std::ranges::any_of(keys, [&](const auto& key) { return window.contains(key); })) return true;
  }
}

Result<> refuse_keys_in_build(const std::string& task, const wire::Dockerfile& dockerfile,
                              const std::vector<std::string>& keys) {
  const Path context = dockerfile.context();
  std::set<Path> files{context / dockerfile.file()};
  for (const auto& entry : TRY(list_build_context(context, dockerfile.file()))) {
    if (entry.kind == FolderEntry::Kind::file) files.insert(context / entry.path);
  }
  for (const auto& file : files) {
    if (!TRY(file_holds_any(file, keys))) continue;
    return bad_input(formatted("the task {} has a provider's key in {}, from which its image is built", in_quotes(task),
                               printable(file.string())),
                     "take the key out, or name the file in .dockerignore: an agent gets a stand-in from the relay");
  }
  return {};
}

/// A .env file left in a workspace or a build's context would carry the key into a sandbox, the store and the evidence.
Result<> refuse_keys_in_tasks(const wire::RunSpec& spec, std::vector<std::string> keys) {
  std::erase_if(keys, [](const auto& key) { return key.size() < shortest_secret; });
  if (keys.empty()) return {};
  const auto holds_key = [&](const google::protobuf::MessageLite& part) {
    const auto bytes = part.SerializeAsString();
    return std::ranges::any_of(keys, [&](const auto& key) { return bytes.contains(key); });
  };
  return read_run_tasks(spec, [&](const wire::Task& task) -> Result<> {
    for (const auto* environment : {&task.environment(), &task.grader_environment()}) {
      if (environment->has_dockerfile())
        TRY(refuse_keys_in_build(task_key(spec, task), environment->dockerfile(), keys));
    }
    if (!holds_key(task)) return {};
    const auto file = std::ranges::find_if(task.workspace(), holds_key);
    const auto where =
        file != task.workspace().end() ? in_quotes("workspace/" + file->path()) : "its prompt or hidden files";
    return bad_input(formatted("the task {} has a provider's key in {}", in_quotes(task_key(spec, task)), where),
                     "take the key out: an agent gets a stand-in from the relay");
  });
}

}  // namespace

Result<std::vector<ProviderKey>> keys_of_entrants(const Config& config, const wire::RunSpec& spec) {
  std::set<std::string> providers;
  for (const auto& entrant : players_of(spec)) {
    if (calls_a_provider(spec, entrant)) providers.insert(entrant.model().provider());
  }
  std::vector<ProviderKey> keys;
  if (providers.empty()) return keys;
  if (const auto roster = TRY(read_roster(TRY(find_home()).state)); roster && paired_relay(*roster) != nullptr)
    return keys;

  forbid_memory_dumps();
  for (const auto& name : providers) {
    const auto provider = config.providers.find(name);
    if (provider == config.providers.end()) {
      return bad_input(formatted("{}: the run's provider {} is no longer here", config.file.string(), in_quotes(name)),
                       "put its [providers] table back");
    }
    auto key = TRY(resolve_key(provider->second));
    keys.push_back({provider->second, std::move(key)});
  }
  for (const auto& entrant : players_of(spec)) TRY(refuse_keys_in_agent(entrant.agent(), secrets_of(keys)));
  return keys;
}

Result<> refuse_keys_in_work(const wire::RunSpec& spec, const std::vector<ProviderKey>& keys) {
  if (keys.empty()) return {};
  TRY(refuse_keys_in_task_env(spec, secrets_of(keys)));
  return refuse_keys_in_tasks(spec, secrets_of(keys));
}

Result<std::vector<ProviderKey>> resolve_keys(const Config& config, const wire::RunSpec& spec) {
  auto keys = TRY(keys_of_entrants(config, spec));
  TRY(refuse_keys_in_work(spec, keys));
  return keys;
}

Result<> deliver_keys(const StateFolder& state, const std::string& run, const std::vector<ProviderKey>& keys) {
  for (const auto& key : keys) {
    const auto delivery = delivery_of(run, key);
    TRY(deliver(state, delivery));
    TRY(save_key_route(state, delivery));
  }
  return {};
}

wire::KeyDelivery delivery_of(const std::string& run, const ProviderKey& key) {
  const auto& provider = key.provider;
  wire::KeyDelivery delivery;
  delivery.set_run(run);
  delivery.set_provider(provider.name);
  delivery.set_base_url(provider.base_url);
  delivery.set_key(key.key);
  delivery.set_ca_file(provider.ca_file);
  if (const auto usual = environment_variable("SSL_CERT_FILE"); usual && provider.ca_file.empty()) {
    delivery.set_ca_file(resolved(*usual).string());
  }
  delivery.set_proxy_url(proxy_for(provider.base_url));
  return delivery;
}

Result<> deliver(const StateFolder& state, const wire::KeyDelivery& delivery) {
  auto socket = connect_unix(state.relay_socket());
  if (!socket) return unreachable(state, socket.error().message);
  Connection relay(*std::move(socket));
  if (!TRY(relay.greet("relay")) || !relay.send(delivery)) return unreachable(state, "it hung up");
  const auto reply = relay.receive<wire::KeyReply>(reply_patience);
  if (!reply) return unreachable(state, reply.error().message);
  if (!*reply) return unreachable(state, "it gave no answer");
  if ((*reply)->has_fault()) return from_fault((*reply)->fault());
  return {};
}

}  // namespace paddock::cli
