#pragma once

#include <optional>

#include "base/frames.hpp"
#include "base/units.hpp"
#include "proto/control_frames.hpp"

namespace paddock::cli {

/// Messages to and from a daemon's Unix socket.
class Connection {
 public:
  explicit Connection(Fd socket) : socket_(std::move(socket)) {}

  /// Exchanges Hello. False if the daemon hung up first, as one does that is just exiting.
  Result<bool> greet(std::string_view daemon);

  template <class Message>
  Result<> send(const Message& message) {
    return write_all(socket_.get(), framed_message(message));
  }

  /// Nothing if `patience` runs out first, or if `wake` becomes readable.
  template <class Message>
  Result<std::optional<Message>> receive(Milliseconds patience, int wake = -1) {
    const auto deadline = Clock::now() + patience;
    for (;;) {
      if (auto message = TRY(next_message<Message>(reader_))) return message;
      if (!TRY(read_more(deadline, wake))) return std::nullopt;
    }
  }

 private:
  Result<bool> read_more(Clock::time_point deadline, int wake);

  Fd socket_;
  FrameReader reader_{max_control_frame_bytes};
};

}  // namespace paddock::cli
