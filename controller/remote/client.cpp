#include "remote/client.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace paddock::remote {

namespace {

constexpr std::size_t max_returned_bytes = GiB;

/// A job in the background that read its terminal would be stopped.
bool may_read_terminal() {
  const auto foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground < 0 || foreground == ::getpgrp();
}

/// The server can write only the files that the user named for that.
Result<> keep_returned(const wire::RemoteCommand& command, const wire::ReturnedFile& part, std::string& so_far) {
  const auto position = static_cast<int>(part.path());
  if (position < 0 || position >= command.paths_size() || !command.paths(position).comes_back()) {
    return failure("the server sent a file that was not asked for");
  }
  const auto& file = command.paths(position).typed();
  if (so_far.size() + part.content().size() > max_returned_bytes) {
    return failure(formatted("{} is over the limit of {}", in_quotes(file), format_size(max_returned_bytes)),
                   "run the command on the server itself");
  }
  so_far += part.content();
  return part.ends() ? replace_file(resolved(file), std::exchange(so_far, {}), 0644) : Result<>();
}

}  // namespace

Result<int> attend(SshLink& link, const wire::RemoteCommand& command, const Screen& screen) {
  wire::ToServer message;
  *message.mutable_command() = command;
  TRY(link.send(message));
  std::string returned;
  for (bool has_input = command.input_is_terminal();;) {
    const auto news = TRY(link.receive(has_input && may_read_terminal() ? STDIN_FILENO : -1));
    if (news) {
      if (news->has_exit_status()) return static_cast<int>(news->exit_status());
      if (news->has_output()) screen.print(news->output());
      if (news->has_talk()) screen.talk(news->talk());
      if (news->has_file()) TRY(keep_returned(command, news->file(), returned));
      continue;
    }
    if (link.take_interrupt()) {
      message.mutable_interrupt();
    } else if (may_read_terminal()) {
      message.set_input(read_some(STDIN_FILENO).value_or(""));
      has_input = !message.input().empty();
    } else {
      continue;
    }
    // If the command has just ended, its status is still to be read.
    link.post(message);
  }
}

}  // namespace paddock::remote
