#include "cli/controller.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/log_file.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/unix_socket.hpp"
#include "proto/fault.hpp"

namespace paddock::cli {

namespace {

constexpr std::chrono::minutes start_patience{2};
constexpr std::chrono::minutes answer_patience{30};
constexpr off_t shown_log_bytes = 2 * KiB;

struct Launch {
  pid_t process = 0;
  Fd log;
  off_t log_start = 0;
};

Result<Fd> open_log(const StateFolder& state) {
  TRY(make_folders(state.root));
  auto log = TRY(open_file(state.daemon_log(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW));
  rotate_daemon_log(log.get());
  return log;
}

Result<Launch> launch(const StateFolder& state) {
  auto log = open_log(state);
  if (!log) return failure(log.error().message, "set PADDOCK_HOME to a folder that you can write to");
  const auto log_start = ::lseek(log->get(), 0, SEEK_END);
  std::vector<std::string> argv{program_folder() / "paddock-controller", "--state", state.root};
  if (const auto home = find_home(); home && home->state.root == state.root) {
    argv.insert(argv.end(), {"--config", resolved(home->config_file)});
  }
  const auto process = start_program({.argv = std::move(argv),
                                      .environment = std::vector<std::string>(),
                                      .folder = "/",
                                      .descriptors = {-1, -1, log->get()},
                                      .own_session = true});
  if (!process) return failure(process.error().message, "paddock's programs belong in one folder: install it again");
  return Launch{*process, *std::move(log), log_start};
}

Failure did_not_start(const StateFolder& state, const Launch& launched, int status) {
  const auto end = ::lseek(launched.log.get(), 0, SEEK_END);
  std::string tail(shown_log_bytes, '\0');
  const auto got =
      ::pread(launched.log.get(), tail.data(), tail.size(), std::max(launched.log_start, end - shown_log_bytes));
  tail.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  auto said = log_messages(tail);
  // Then not even the cause could be logged.
  if (std::error_code unknown; std::filesystem::space(state.root, unknown).available < MiB) {
    said += formatted("\nthe disk of {} is full", state.root.string());
  }
  return failure(formatted("the controller exited with status {} as it started\n{}", status, trim(said)),
                 formatted("`paddock doctor` checks this machine; the whole log is {}", state.daemon_log().string()));
}

}  // namespace

Result<Controller> Controller::join(const StateFolder& state) {
  const auto began = Clock::now();
  std::optional<Launch> launched;
  while (Clock::now() - began < start_patience) {
    if (auto socket = connect_unix(state.controller_socket())) {
      Connection connection(*std::move(socket));
      if (TRY(connection.greet("controller"))) return Controller(state, std::move(connection));
    }
    if (int ending = 0; !launched) {
      launched = TRY(launch(state));
    } else if (::waitpid(launched->process, &ending, WNOHANG) != 0) {
      if (exit_status_of(ending) != 0) return did_not_start(state, *launched, exit_status_of(ending));
      // Another holds the lock. It will either listen soon or, if it is exiting, leave the lock to our next one.
      launched.reset();
    }
    // Fine at first, when the answer is near, and coarser as the wait grows.
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>((Clock::now() - began) / 20, Milliseconds(1), Milliseconds(100)));
  }
  return failure(formatted("no controller answered on {} in {}", state.controller_socket().string(),
                           format_duration(start_patience)),
                 formatted("see {}, and whether a paddock-controller is suspended", state.daemon_log().string()));
}

Result<Controller> Controller::join_existing(const StateFolder& state) {
  if (!path_exists(state.store())) {
    return bad_input("there are no runs yet", "start one: paddock run starter --agent reference");
  }
  return join(state);
}

std::optional<Controller> Controller::join_if_running(const StateFolder& state) {
  auto socket = connect_unix(state.controller_socket());
  if (!socket) return {};
  Connection connection(*std::move(socket));
  if (!connection.greet("controller").value_or(false)) return {};
  return Controller(state, std::move(connection));
}

Failure Controller::lost(const Error& cause) {
  is_lost_ = true;
  return failure(formatted("lost the controller: {}", cause.message),
                 formatted("finished trials are kept, and `paddock resume` carries a run on; the cause may be in {}",
                           state_.daemon_log().string()));
}

Result<> Controller::send(const wire::Request& request) {
  if (request.ByteSizeLong() > max_control_frame_bytes) {
    return bad_input(
        formatted("the run's tasks and images take over {} to describe", format_size(max_control_frame_bytes)),
        "split the run with `--tasks`");
  }
  if (const auto sent = connection_.send(request); !sent) return lost(sent.error());
  return {};
}

Result<std::optional<wire::Response>> Controller::receive(Milliseconds patience, int wake) {
  for (;;) {
    auto response = connection_.receive<wire::Response>(patience, wake);
    if (!response) return lost(response.error());
    if (*response && (*response)->has_fault()) return from_fault((*response)->fault());
    if (!*response || joiner_.completes(**response)) return response;
  }
}

Result<wire::Response> Controller::ask(const wire::Request& request, wire::Response::ResponseCase expected) {
  TRY(send(request));
  auto response = TRY(receive(answer_patience));
  if (!response) return lost({formatted("it gave no answer in {}", format_duration(answer_patience))});
  if (response->response_case() != expected) return lost({"it gave an answer of the wrong kind"});
  return *std::move(response);
}

Result<wire::RunResults> Controller::results(const std::string& run) {
  wire::Request request;
  request.mutable_results()->set_run(to_valid_utf8(run));
  auto response = TRY(ask(request, wire::Response::kResults));
  return std::move(*response.mutable_results());
}

Result<reports::TrialDetail> Controller::trial_detail(const std::string& run, const wire::TrialResult& trial,
                                                      std::initializer_list<const char*> files) {
  reports::TrialDetail detail{trial, {}};
  if (trial.evidence().empty()) return detail;
  const auto read = [&](const std::string& file) -> Result<std::string> {
    wire::Request request;
    request.mutable_evidence()->set_run(run);
    request.mutable_evidence()->set_trial(trial.id());
    request.mutable_evidence()->set_file(file);
    return TRY(ask(request, wire::Response::kFile)).file();
  };
  const bool only_graded = trial.turn().evidence() != trial.evidence();
  for (const std::string file : files) {
    detail.files[file] = TRY(read(file == "calls.json" || file == "trajectory.json" ? "agent/" + file : file));
    if (only_graded && (file == "result.json" || file == "isolation.json")) {
      detail.files["agent/" + file] = TRY(read("agent/" + file));
    }
  }
  return detail;
}

}  // namespace paddock::cli
