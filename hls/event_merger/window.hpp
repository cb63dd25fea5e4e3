// The papers' merge rule, for boards that are all well. Its words come in time order, from the sorter.
//
// The earliest fragment opens an event, and gives it its time. Every fragment that is at most one window
// later joins that event. The event closes when all boards have come past its window.
//
// The host's software shares it, with its own `Times`: a type `Instant`, and the comparisons of instant.hpp.
#pragma once

namespace nanet {
namespace merger {

template <class Times>
class Window {
 public:
  using Instant = typename Times::Instant;

  bool is_open() const { return open_; }
  const Instant& start() const { return start_; }  ///< the open event's time
  const Instant& end() const { return end_; }      ///< the first time outside its window

  /// No board has anything earlier than `time`. Whether that closes the open event.
  bool closes_at(const Instant& time) const { return open_ && !Times::behind(time, end_); }

  /// Whether a fragment at that time opens an event. If not, it joins the open one.
  bool opens_at(const Instant& time) const { return !open_ || closes_at(time); }

  void open(const Instant& start, const Instant& end) {
    open_ = true;
    start_ = start;
    end_ = end;
  }

  void close() { open_ = false; }

 private:
  bool open_ = false;
  Instant start_ = 0;
  Instant end_ = 0;
};

}  // namespace merger
}  // namespace nanet
