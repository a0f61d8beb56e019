#include "pairing/ssh/session.hpp"

#include <libssh/server.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/process.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"
#include "pairing/ssh/known_hosts.hpp"

namespace paddock::ssh {

namespace {

constexpr long usual_timeout_seconds = 60;
constexpr std::size_t max_answer_bytes = 4 * MiB;
constexpr std::size_t chunk_bytes = 32 * KiB;

using Channel = std::unique_ptr<ssh_channel_struct, decltype(&ssh_channel_free)>;

/// Adds what has arrived on one of the channel's two streams, and says how much that was.
std::size_t collect(const Channel& channel, bool errors, std::string& into) {
  std::array<char, chunk_bytes> buffer{};
  const int got = ssh_channel_read_nonblocking(channel.get(), buffer.data(), buffer.size(), errors ? 1 : 0);
  const auto bytes = static_cast<std::size_t>(std::max(got, 0));
  into.append(buffer.data(), bytes);
  return bytes;
}

/// -1 if the host gave none.
int exit_status_of(const Channel& channel) {
#if LIBSSH_VERSION_INT >= SSH_VERSION_INT(0, 11, 0)
  std::uint32_t status = UINT32_MAX;
  return ssh_channel_get_exit_state(channel.get(), &status, nullptr, nullptr) == SSH_OK ? static_cast<int>(status) : -1;
#else
  return ssh_channel_get_exit_status(channel.get());
#endif
}

}  // namespace

Session::~Session() {
  ssh_event_remove_session(events_, session_);
  ssh_event_free(events_);
  ssh_disconnect(session_);
  ssh_free(session_);
  if (proxy_ != 0) ::kill(proxy_, SIGHUP);
}

Result<> Session::open(const wire::SshLogin& login) {
  const auto config = TRY(ClientConfig::read(login.host(), login.user(), login.port()));
  const auto known = TRY(KnownHost::read(config, login.own_known_hosts()));
  TRY(connect(config, known.algorithms()));
  TRY(known.check(session_, login));
  TRY(log_in(session_, config, login.own_key()));
  ssh_event_add_session(events_, session_);
  return {};
}

Result<> Session::connect(const ClientConfig& config, const std::string& host_key_algorithms) {
  const auto set = [&](ssh_options_e option, const void* value) -> Result<> {
    if (ssh_options_set(session_, option, value) == SSH_OK) return {};
    return bad_input(formatted("cannot use the SSH settings for {}: {}", config.host(), ssh_get_error(session_)),
                     "check the host's name, and its part of ~/.ssh/config");
  };
  const bool read_config = false;
  const int no_delay = 1;
  const auto asked =
      static_cast<long>(std::min<std::uint64_t>(parse_unsigned(config.word("connecttimeout")).value_or(0), 600));
  TRY(set(SSH_OPTIONS_PROCESS_CONFIG, &read_config));
  TRY(set(SSH_OPTIONS_HOST, config.host().c_str()));
  TRY(set(SSH_OPTIONS_USER, config.user().c_str()));
  TRY(set(SSH_OPTIONS_PORT_STR, config.port().c_str()));
  TRY(set(SSH_OPTIONS_HOSTKEYS, host_key_algorithms.c_str()));
  TRY(set(SSH_OPTIONS_PUBLICKEY_ACCEPTED_TYPES,
          "ssh-ed25519,ssh-ed25519-cert-v01@openssh.com,sk-ssh-ed25519@openssh.com"));
  TRY(set(SSH_OPTIONS_NODELAY, &no_delay));
  TRY(set(SSH_OPTIONS_TIMEOUT, asked == 0 ? &usual_timeout_seconds : &asked));
  if (const auto proxy = config.proxy(); !proxy.empty()) TRY(start_proxy(proxy));
  if (ssh_connect(session_) != SSH_OK) {
    return failure(formatted("cannot reach {} on port {}{}: {}", config.host(), config.port(),
                             proxy_ == 0 ? "" : " through its proxy", ssh_get_error(session_)),
                   "check that the host is up, and that `ssh` reaches it");
  }
  return set(SSH_OPTIONS_TIMEOUT, &usual_timeout_seconds);
}

/// libssh would throw away what a proxy says is wrong.
Result<> Session::start_proxy(const std::vector<std::string>& argv) {
  auto [ours, theirs] = TRY(make_socket_pair());
  const auto process = start_program({.argv = argv, .descriptors = {theirs.get(), theirs.get(), 2}});
  if (!process)
    return failure(process.error().message, "ProxyJump needs OpenSSH's client: sudo apt install openssh-client");
  proxy_ = *process;
  const socket_t socket = ours.release();
  ssh_options_set(session_, SSH_OPTIONS_FD, &socket);
  return {};
}

Failure Session::broken() const {
  return failure(formatted("the SSH connection broke: {}", ssh_get_error(session_)), "it is safe to try again");
}

void Session::keep_alive() { ssh_send_keepalive(session_); }

Result<wire::SshAnswer> Session::run(const wire::SshCommand& command) {
  const Channel channel(ssh_channel_new(session_), ssh_channel_free);
  if (!channel || ssh_channel_open_session(channel.get()) != SSH_OK ||
      ssh_channel_request_exec(channel.get(), command.line().c_str()) != SSH_OK) {
    return broken();
  }
  wire::SshAnswer answer;
  std::string_view input = command.input();
  bool input_is_open = true;
  for (auto last_moved = Clock::now();;) {
    auto moved = collect(channel, false, *answer.mutable_output()) + collect(channel, true, *answer.mutable_errors());
    if (answer.output().size() + answer.errors().size() > max_answer_bytes) {
      return failure(formatted("the host printed over {}", format_size(max_answer_bytes)),
                     "see what its login shell prints");
    }
    if (ssh_channel_is_eof(channel.get()) != 0) break;
    if (ssh_is_connected(session_) == 0) return broken();
    if (input_is_open && input.empty()) {
      input_is_open = false;
      ssh_channel_send_eof(channel.get());
    } else if (const auto room =
                   std::min<std::size_t>({ssh_channel_window_size(channel.get()), input.size(), chunk_bytes});
               room != 0) {
      const int written = ssh_channel_write(channel.get(), input.data(), static_cast<std::uint32_t>(room));
      // A command that has ended takes no more, and its status will say why.
      input.remove_prefix(written < 0 ? input.size() : static_cast<std::size_t>(written));
      moved += static_cast<std::size_t>(std::max(written, 0));
    }
    if (moved != 0) {
      last_moved = Clock::now();
    } else if (elapsed_ms(last_moved) > command.patience_ms()) {
      return failure(formatted("the host was silent for {}", format_duration(Milliseconds(command.patience_ms()))),
                     "it is safe to try again");
    } else {
      ssh_event_dopoll(events_, 100);
    }
  }
  answer.set_status(exit_status_of(channel));
  return answer;
}

}  // namespace paddock::ssh
