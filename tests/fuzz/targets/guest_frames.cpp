// What a guest sends its node: frames, their messages, a channel's flow control, and the submission.

#include "base/frames.hpp"
#include "base/sandbox_layout.hpp"
#include "base/text.hpp"
#include "fuzz/fuzz.hpp"
#include "proto/channel.hpp"
#include "supervisor/submission_reader.hpp"

namespace paddock::fuzz::guest_frames_target {
namespace {

constexpr std::size_t frame_limit = 4 * KiB;

/// The frames up to the first that is refused.
std::vector<std::string> frames_in(const std::vector<std::string_view>& pieces) {
  FrameReader reader(frame_limit);
  std::vector<std::string> frames;
  for (const auto piece : pieces) {
    reader.feed(piece);
    auto frame = reader.next();
    for (; frame && *frame; frame = reader.next()) frames.emplace_back(**frame);
    if (!frame) break;
  }
  return frames;
}

void check_submission(const wire::Submission& submission) {
  std::set<std::string> paths;
  for (const auto* files : {&submission.added(), &submission.changed()}) {
    for (const auto& file : *files) {
      INVARIANT(paths.insert(file.path()).second);
      // A glob that matches a folder matches all that is in it.
      INVARIANT((file.path() + '/').contains(".py/") && !file.path().contains('\0') && file.mode() <= 0777);
      for (const auto part : split(file.path(), '/')) INVARIANT(!part.empty() && part != "." && part != "..");
    }
  }
  for (const auto& path : submission.deleted()) INVARIANT(path == "old.py" && paths.insert(path).second);
}

/// Takes messages as a supervisor does, which ends the sandbox at the first that is wrong.
void take(const std::vector<std::string>& frames) {
  node::SubmissionReader submission({"**/*.py"}, std::set<std::string>{"old.py"});
  Inflow inflow(wire::OUTPUT);
  Outflow outflow(wire::OUTPUT);
  outflow.push("input");
  const auto sent = outflow.next()->bytes().size();
  std::uint64_t received = 0;
  for (const auto& frame : frames) {
    wire::FromGuest message;
    if (!message.ParseFromString(frame)) return;
    if (message.has_ack()) {
      if (!outflow.acknowledge(message.ack())) return;
      INVARIANT(message.ack().offset() <= sent);
    } else if (message.has_data()) {
      const bool had_ended = inflow.ended();
      if (!inflow.admit(message.data())) return;
      INVARIANT(!had_ended && message.data().offset() == received);
      received += message.data().bytes().size();
      INVARIANT(received <= channel_window);
    } else if (message.has_file()) {
      if (!submission.add(message.file())) return;
    } else if (message.has_collected()) {
      if (const auto whole = submission.finish(message.collected())) check_submission(*whole);
      return;
    }
  }
}

void check(std::string_view input) {
  const auto frames = frames_in({input});
  INVARIANT(frames == frames_in(pieces_of(input)));
  std::string again;
  for (const auto& frame : frames) {
    INVARIANT(frame.size() <= frame_limit);
    again += framed(frame);
  }
  INVARIANT(input.starts_with(again));
  take(frames);
}

Seeds seeds() {
  const auto file = [](const char* path, bool continues) {
    wire::FromGuest message;
    message.mutable_file()->set_continues(continues);
    message.mutable_file()->mutable_file()->set_path(path);
    message.mutable_file()->mutable_file()->set_mode(04755);
    message.mutable_file()->mutable_file()->set_content("pass\n");
    return framed_message(message);
  };
  wire::FromGuest message;
  message.mutable_data()->set_bytes("one");
  auto flow = framed_message(message);
  message.mutable_data()->set_offset(3);
  message.mutable_data()->set_last(true);
  flow += framed_message(message);
  message.mutable_ack()->set_offset(5);
  flow += framed_message(message);
  message.mutable_collected()->add_deleted("old.py");
  const auto end = framed_message(message);
  return {flow, file("a.py", false) + file("", true) + file("b/.a/c.py", false) + end, file("old.py", false) + end,
          file("../a.py", false) + end, flow + file("a.py", false) + file("a.py", false) + end};
}

const Target target("guest_frames", check, seeds);

}  // namespace
}  // namespace paddock::fuzz::guest_frames_target
