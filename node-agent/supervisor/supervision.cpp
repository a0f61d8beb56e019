#include "supervisor/supervision.hpp"

#include <csignal>

#include "base/sandbox_layout.hpp"
#include "base/text.hpp"
#include "drivers/audit.hpp"
#include "drivers/finding.hpp"
#include "drivers/layout.hpp"
#include "proto/protection_limit.hpp"

namespace paddock::node {

namespace {

/// For the guest or the driver to do something that takes milliseconds on a healthy host.
constexpr Milliseconds patience = std::chrono::seconds(60);
/// Only a backstop: a machine's driver has a deadline for each thing that it waits for, and can say what it was.
constexpr Milliseconds machine_patience = std::chrono::hours(2);
constexpr Milliseconds shortest_extension{100};
constexpr std::size_t max_probe_bytes = 256 * KiB;

wire::Mishap sandbox_failure(std::string_view detail) { return mishap("sandbox-failed", detail, true); }

wire::Submission lost_submission() {
  wire::Submission submission;
  auto& everything = *submission.add_dropped();
  everything.set_path("**");
  everything.set_change("changed");
  everything.set_why("lost-with-the-sandbox");
  return submission;
}

bool is_about_tunnel(const wire::FromGuest& message) {
  return message.has_tunnel_opened() ||
         std::max(message.ack().channel(), message.data().channel()) >= wire::FIRST_TUNNEL;
}

void describe_image(const SandboxSpec& spec, const Layout& layout, wire::Setup& setup) {
  setup.set_workspace(layout.workspace);
  setup.set_home(layout.home);
  setup.set_used_root(!spec.changes.empty());
  auto& env = *setup.mutable_env();
  env["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  env["USER"] = layout.user;
  for (const auto& variable : spec.image->env()) env[variable.name()] = variable.value();
  env["HOME"] = layout.home;
}

}  // namespace

Supervision::Supervision(SandboxRequest request, Driver& driver, Reactor& reactor, EventLoop loop)
    : request_(std::move(request)),
      loop_(std::move(loop)),
      frames_(sandbox::max_frame_bytes),
      tunnels_(request_.route, reactor, loop_,
               {.send = std::bind_front(&Supervision::send, this),
                .on_lost = [this](const std::string& why) { lose(mishap("relay-lost", why, true)); },
                .on_all_over = [this] { loop_.post([this] { answer_waiting(); }); }}) {
  if (driver.hides_host_load() && !request_.spec.box) host_load_.emplace();
  const auto layout = layout_of(request_.spec);
  if (!layout) {
    phase_ = Phase::gone;
    record_.mishap = mishap("broken-task", layout.error().message + "; " + layout.error().hint, false);
    return;
  }
  placement_.emplace(request_.spec, layout->workspace);
  request_.spec.role = request_.role;
  if (request_.spec.arrival) await_arrival();
  auto made = driver.create(request_.spec, reactor, [this, post = loop_.post](SandboxEnd end) {
    post([this, end = std::move(end)] { on_end(end); });
  });
  if (!made) {
    phase_ = Phase::gone;
    record_.mishap = sandbox_failure(made.error().message);
    return;
  }
  sandbox_ = *std::move(made);
  record_.isolation.set_role(request_.role);
  record_.isolation.set_driver(driver.name());
  read_guest();
  if (!sandbox_.await_claims) {
    set_up(*layout);
    return;
  }
  if (phase_ == Phase::arriving) {
    sandbox_.await_claims({});
    return;
  }
  phase_ = Phase::booting;
  sandbox_.await_claims([this, layout = *layout, post = loop_.post](SandboxClaims claims) {
    post([this, layout, claims = std::move(claims)] {
      if (phase_ != Phase::booting) return;
      sandbox_.claims = claims;
      set_up(layout);
    });
  });
  set_timer(machine_patience, [this] { lose(sandbox_failure("the sandbox's machine did not start in time")); });
}

void Supervision::set_up(const Layout& layout) {
  phase_ = Phase::probing;
  record_.isolation = sandbox_.claims.isolation;
  record_.isolation.set_role(request_.role);
  if (!request_.spec.box)
    *record_.isolation.add_limits() = enforcement("output", "supervisor", request_.spec.resources.output_bytes());

  wire::ToGuest message;
  *message.mutable_setup() = setup_for(request_.spec.resources, sandbox_.claims);
  message.mutable_setup()->set_relay(request_.route || request_.on_tunnel_message);
  message.mutable_setup()->set_is_box(request_.spec.box.has_value());
  if (request_.spec.image) describe_image(request_.spec, layout, *message.mutable_setup());
  send(message);
  set_timer(driver_patience(), [this] { lose(sandbox_failure("the sandbox did not start in time")); });
}

Supervision::~Supervision() {
  if (!sandbox_.guest) return;
  sandbox_.destroy();
  sandbox_.guest->close();
}

void Supervision::put(Files files) {
  if (phase_ == Phase::arriving) return placement_->put(files, [](const std::string&) {});
  when_ready([this, files = std::move(files)] {
    placement_->put(files, std::bind_front(&Supervision::write_guest, this));
    files_in_transit_ = static_cast<bool>(sandbox_.await_claims);
  });
}

void Supervision::start(Job job) {
  if (phase_ == Phase::arriving) {
    job_ = std::move(job);
    return;
  }
  when_ready([this, job = std::move(job)] {
    if (files_in_transit_ && !running_) {
      await_placement();
      return start(job);
    }
    if (request_.spec.only_writable && !protected_) {
      plan_protection();
      return start(job);
    }
    if (!command_ && !request_.spec.box)
      *record_.isolation.add_limits() = enforcement("time", "supervisor", job.time_limit.count());
    result_.reset();
    stopping_.reset();
    running_ = true;
    time_limit_ = job.time_limit;
    if (host_load_) host_load_->watch(loop_, record_.isolation, [this] { return running_; });
    command_.emplace(job, request_.spec.resources.output_bytes(), std::bind_front(&Supervision::send, this));
    set_timer(job.time_limit, [this, limit = job.time_limit] { on_deadline(limit); });
  });
}

void Supervision::exchange(std::string line, Answer<std::optional<std::string>> answer) {
  if (!line.empty()) {
    when_ready([this, line = std::move(line)] {
      if (running_) command_->say(line);
    });
  }
  waiting_ = [this, answer = std::move(answer)] {
    auto heard = command_ && !stopping_ ? command_->take_line() : std::nullopt;
    if (!heard && !result_ && phase_ != Phase::gone) return false;
    answer(std::move(heard));
    return true;
  };
  answer_waiting();
}

void Supervision::finish(bool stop_now, Answer<wire::CommandResult> answer) {
  if (stop_now) when_ready([this] { stop_command(wire::EXITED); });
  waiting_ = [this, answer = std::move(answer)] {
    if ((!result_ || !tunnels_.are_over()) && phase_ != Phase::gone) return false;
    wire::CommandResult lost;
    lost.set_ending(record_.memory_limit_hit ? wire::MEMORY_LIMIT : wire::NOT_STARTED);
    answer(std::exchange(result_, {}).value_or(lost));
    return true;
  };
  answer_waiting();
}

void Supervision::collect(std::vector<std::string> editable, Answer<wire::Submission> answer) {
  when_ready([this, editable = std::move(editable)] {
    wire::ToGuest message;
    message.mutable_collect()->mutable_editable()->Add(editable.begin(), editable.end());
    send(message);
    collecting_.emplace(editable, placement_->originals());
    set_files_timer();
  });
  await_files(std::move(answer));
}

void Supervision::fetch(std::vector<std::string> globs, std::size_t max_bytes, Answer<wire::Submission> answer) {
  when_ready([this, globs = std::move(globs), max_bytes] {
    wire::ToGuest message;
    message.mutable_fetch()->mutable_globs()->Add(globs.begin(), globs.end());
    message.mutable_fetch()->set_max_bytes(max_bytes);
    send(message);
    collecting_.emplace(globs, std::set<std::string>(), max_bytes);
    set_files_timer();
  });
  await_files(std::move(answer));
}

void Supervision::set_files_timer() {
  set_timer(5 * patience,
            [this] { lose(sandbox_failure("the sandbox did not hand over its files in time"), Loss::written_files); });
}

void Supervision::await_files(Answer<wire::Submission> answer) {
  waiting_ = [this, answer = std::move(answer)] {
    if (!submission_ && phase_ != Phase::gone) return false;
    answer(std::exchange(submission_, {}).value_or(lost_submission()));
    return true;
  };
  answer_waiting();
}

void Supervision::destroy(Answer<SandboxRecord> answer) {
  abort();
  waiting_ = [this, answer = std::move(answer)] {
    if (phase_ == Phase::gone) answer(record_);
    return phase_ == Phase::gone;
  };
  answer_waiting();
}

void Supervision::abort() {
  if (phase_ >= Phase::ending) return;
  phase_ = Phase::ending;
  deferred_.clear();
  tunnels_.close_all();
  sandbox_.destroy();
  sandbox_.guest->close();
  set_timer(driver_patience(), [this] { on_end({.complaint = "its processes would not end"}); });
}

void Supervision::when_ready(EventLoop::Step step) {
  if (phase_ < Phase::ready) {
    deferred_.push_back(std::move(step));
  } else if (phase_ == Phase::ready) {
    step();
  }
}

void Supervision::become_ready() {
  clear_timer();
  phase_ = Phase::ready;
  for (auto& step : std::exchange(deferred_, {})) when_ready(std::move(step));
}

/// It may have an image to copy, changes to keep, or a machine to stop.
Milliseconds Supervision::driver_patience() const {
  return request_.spec.image || sandbox_.await_claims ? 30 * patience : patience;
}

void Supervision::send(const wire::ToGuest& message) { write_guest(framed_message(message)); }

void Supervision::tell_guest(const wire::ToGuest& message) {
  if (phase_ == Phase::ready) send(message);
}

void Supervision::send_files(Fd socket, bool also_to_disk) {
  if (phase_ == Phase::ready && sandbox_.send_files) sandbox_.send_files(std::move(socket), also_to_disk);
}

void Supervision::write_guest(std::string bytes) {
  bytes_to_guest_ += bytes.size();
  sandbox_.guest->write(std::move(bytes));
}

void Supervision::read_guest() {
  sandbox_.guest->read([this, post = loop_.post](std::string bytes) {
    post([this, bytes = std::move(bytes)] { on_guest_bytes(bytes); });
  });
}

void Supervision::on_guest_bytes(const std::string& bytes) {
  if (bytes.empty()) {
    stream_ended_ = true;
    lose(sandbox_failure(phase_ <= Phase::booting ? "the sandbox could not be made" : "the sandbox died"));
    return settle_if_gone();
  }
  bytes_from_guest_ += bytes.size();
  frames_.feed(bytes);
  if (sandbox_.mobility && phase_ < Phase::ending) frame_tail_.follow(bytes);
  while (phase_ < Phase::ending) {
    const auto message = next_message<wire::FromGuest>(frames_);
    if (message && !*message) break;
    const auto handled = message ? handle(**message) : Failure(message.error());
    if (!handled) lose(sandbox_failure("the sandbox's guest sent " + handled.error().message));
  }
  hand_over_if_still();
  read_guest();
  answer_waiting();
}

Result<> Supervision::handle(const wire::FromGuest& message) {
  if (message.has_failure()) {
    const auto loss = collecting_ ? Loss::written_files : Loss::given_files;
    lose(sandbox_failure("in the sandbox: " + shortened(message.failure(), 1000)),
         phase_ == Phase::probing ? Loss::outside : loss);
    return {};
  }
  if (phase_ == Phase::probing) return message.has_probe() ? on_probe(message.probe()) : failure("no probe");
  if (phase_ == Phase::protecting && !protected_ && message.has_protection())
    return on_protection(message.protection());
  if (collecting_ && message.has_file()) return collecting_->add(message.file());
  if (collecting_ && message.has_collected()) {
    submission_ = TRY(collecting_->finish(message.collected()));
    collecting_.reset();
    clear_timer();
    return {};
  }
  if (!running_) return failure("a message out of turn");
  if (request_.on_tunnel_message && is_about_tunnel(message)) return request_.on_tunnel_message(message);
  switch (message.message_case()) {
    case wire::FromGuest::kTunnelOpened:
      return tunnels_.open(message.tunnel_opened());
    case wire::FromGuest::kAck:
      if (message.ack().channel() >= wire::FIRST_TUNNEL) return tunnels_.on_ack(message.ack());
      return command_->on_ack(message.ack());
    case wire::FromGuest::kData:
      if (message.data().channel() >= wire::FIRST_TUNNEL) return tunnels_.on_data(message.data());
      TRY(command_->on_data(message.data()));
      if (command_->exceeds_output_limit()) stop_command(wire::OUTPUT_LIMIT);
      return {};
    case wire::FromGuest::kExit:
      if (!wire::Ending_IsValid(message.exit().ending())) return failure("an unknown ending");
      end_command(message.exit());
      return {};
    default:
      return failure("a message out of turn");
  }
}

Result<> Supervision::on_probe(const wire::Probe& probe) {
  if (probe.ByteSizeLong() > max_probe_bytes) return failure("an oversized probe");
  *record_.isolation.mutable_probe() = probe;
  if (const auto breaches = find_breaches(probe, request_.spec.resources, sandbox_.claims); !breaches.empty()) {
    lose(mishap("isolation-failed", "the sandbox was not used, because " + join(breaches, "; "), false));
    return {};
  }
  become_ready();
  return {};
}

/// The way into a machine is slow enough for a large workspace to eat into the command's time.
void Supervision::await_placement() {
  phase_ = Phase::placing;
  files_in_transit_ = false;
  sandbox_.guest->write({}, [this, post = loop_.post] {
    post([this] {
      if (phase_ == Phase::placing) become_ready();
    });
  });
  set_timer(driver_patience(), [this] { lose(sandbox_failure("the sandbox did not take its files in time")); });
}

void Supervision::plan_protection() {
  phase_ = Phase::protecting;
  wire::ToGuest message;
  const auto& editable = *request_.spec.only_writable;
  message.mutable_plan_protection()->mutable_editable()->Add(editable.begin(), editable.end());
  send(message);
  set_timer(5 * patience, [this] { lose(sandbox_failure("the sandbox's files were not protected in time")); });
}

Result<> Supervision::on_protection(const wire::Protection& protection) {
  if (protection.rules().empty()) return failure("a plan that protects nothing");
  if (protection.rules_size() > max_protection_rules) {
    const auto why = formatted(
        "`readonly` would take over the limit of {} mounts, one for each file beside those that an `editable` wildcard "
        "could match; name the editable files or folders more closely",
        max_protection_rules);
    lose(mishap("broken-task", why, false), Loss::given_files);
    return {};
  }
  protected_ = true;
  *record_.isolation.add_limits() = enforcement("writes", "mounts", protection.rules_size());
  sandbox_.protect(protection, [this, post = loop_.post] {
    post([this] {
      if (phase_ == Phase::protecting) become_ready();
    });
  });
  return {};
}

void Supervision::set_timer(Milliseconds delay, EventLoop::Step step) {
  loop_.after(delay, [this, timer = ++timer_, step = std::move(step)] {
    if (timer == timer_) step();
  });
}

void Supervision::on_deadline(Milliseconds limit) {
  if (!request_.route) return stop_command(wire::TIMED_OUT);
  // Time for which the relay kept the agent waiting is not the agent's.
  tunnels_.ask_waited([this, limit, timer = timer_](Milliseconds waited) {
    if (timer != timer_) return;
    const auto left = limit + waited - Milliseconds(command_->elapsed());
    if (left <= Milliseconds::zero()) return stop_command(wire::TIMED_OUT);
    set_timer(std::max(left, shortest_extension), [this, limit] { on_deadline(limit); });
  });
}

void Supervision::stop_command(wire::Ending ending) {
  if (!running_ || stopping_) return;
  stopping_ = ending;
  wire::ToGuest message;
  message.set_stop(ending);
  send(message);
  // A command can starve its guest, so one that cannot be stopped is still the command's doing.
  set_timer(patience, [this] { abort(); });
}

void Supervision::end_command(const wire::Exit& exit) {
  running_ = false;
  call_off_move({"its agent ended meanwhile"});
  result_ = command_->result(exit);
  if (host_load_) result_->set_host_starved(exit.ending() == wire::TIMED_OUT && host_load_->was_starved());
  if (phase_ == Phase::ready) clear_timer();
  tunnels_.hang_up_all();
}

void Supervision::lose(wire::Mishap why, Loss loss) {
  if (phase_ >= Phase::ending) return;
  record_.mishap = std::move(why);
  record_.loss = loss;
  abort();
}

void Supervision::on_end(SandboxEnd end) {
  if (end_) return;
  end_ = std::move(end);
  // The guest's last words may still be on their way, unless nobody saw it go.
  if (!end_->confirmed_gone) lose(sandbox_failure("the sandbox died"));
  settle_if_gone();
}

void Supervision::settle_if_gone() {
  if (!end_ || !stream_ended_ || phase_ == Phase::gone) return;
  phase_ = Phase::gone;
  clear_timer();
  record_.isolation.set_host_uid(end_->host_uid);
  record_.isolation.set_confirmed_gone(end_->confirmed_gone);
  for (const auto& measured : end_->machine) *record_.isolation.add_machine() = measured;
  record_.memory_limit_hit = end_->memory_limit_hit && command_;
  if (!end_->confirmed_gone) {
    record_.mishap = sandbox_failure("the sandbox was not seen to end");
  } else if (end_->refused) {
    record_.mishap = mishap("isolation-failed", "the sandbox was refused", false);
  } else if (record_.memory_limit_hit && (!record_.mishap || record_.mishap->reason() != "relay-lost")) {
    record_.mishap.reset();  // The kernel may pick the guest when a command takes too much.
  } else if (end_->killed_by_host) {
    record_.mishap = mishap("host-starved", "the host ran out of memory and killed a process in the sandbox", true);
  }
  if (!end_->confirmed_gone || end_->killed_by_host || !record_.mishap) record_.loss = Loss::outside;
  if (request_.spec.keep_changes && !end_->changes && !record_.mishap)
    record_.mishap = sandbox_failure("the sandbox's changes could not be kept");
  if (auto changes = std::move(end_->changes); !record_.mishap) record_.changes = std::move(changes);
  request_.spec.changes.clear();
  if (record_.mishap && !end_->complaint.empty()) *record_.mishap->mutable_detail() += ": " + end_->complaint;
  if (running_) {
    wire::Exit exit;
    exit.set_ending(record_.memory_limit_hit ? wire::MEMORY_LIMIT : stopping_.value_or(wire::EXITED));
    exit.set_status(128 + SIGKILL);
    end_command(exit);
  }
  answer_waiting();
}

void Supervision::answer_waiting() {
  if (waiting_ && waiting_()) waiting_ = nullptr;
}

}  // namespace paddock::node
