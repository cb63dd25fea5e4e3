// One queue's thread: takes batches, and hands them to the raw stream and to the merge.
#pragma once

#include <sys/prctl.h>

#include <memory>

#include "backlog.hpp"
#include "parts.hpp"

namespace libnanet::nic {

class Worker;
using Workers = std::vector<std::unique_ptr<Worker>>;

/// All that came before this has been handed on.
Time horizon_of(const Workers& workers);

class Worker {
 public:
  struct Options {
    int core, numa_node;
    size_t backlog_bytes;  ///< 0 if there is no merge
    Time pause;            ///< 0 spins
  };

  Worker(Parts& parts, const Workers& all, Queue& queue, const Options& options)
      : parts_(parts), all_(all), queue_(queue), options_(options), number_(all.size()) {
    if (options.backlog_bytes) backlog = std::make_unique<Backlog>(options.backlog_bytes, options.numa_node);
    for (const char* name : kDropNames) dropped_.push_back(&counter("link_0.stack.receive.dropped.", name));
    for (unsigned board = 0; board < parts.registers.boards(); ++board)
      to_board_.push_back(&counter("multistream.link[0].board[", board, "]"));
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { join(); }

  void start() {
    thread_ = start_thread(text("nanet-rx-", number_), [this] {
      if (const char* cause = attempt([&] { run(); })) parts_.completions.fail(cause);
    });
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(options_.core, &core);
    pthread_setaffinity_np(thread_.native_handle(), sizeof core, &core);
  }

  /// It first counts what has come so far.
  void ask_to_end() { end_ = std::min<Time>(end_, now()); }

  void join() {
    ask_to_end();
    if (thread_.joinable()) thread_.join();
  }

  Time horizon() const { return horizon_; }

  std::unique_ptr<Backlog> backlog;

 private:
  /// The merge waits for an idle worker to say that it has nothing, so with several that is done more often.
  static constexpr Time kTick = 10 * kMillisecond, kMergingTick = kMillisecond;

  template <class... Name>
  Counter& counter(const Name&... name) {
    return parts_.registers.counter(name...);
  }

  void run() {
    in_packet_function = true;
    prctl(PR_SET_TIMERSLACK, 10 * kMicrosecond);
    while (horizon_ < end_) {
      const Time asked = now();
      batch_.clear();
      queue_.receive(batch_);
      Time reached = horizon_;
      if (batch_.frames) reached = hand_on(reached);
      queue_.release();
      // A flood of frames that are dropped has no stamps, and must not hold the horizon back for ever.
      horizon_ = batch_.drained || !batch_.count ? std::max(reached, asked) : reached;

      if (const Time until = raw_.until();
          until != kNever && until != Stream::kClosed && horizon_of(all_) >= until)
        raw_.finish(until);
      rest();
    }
  }

  /// After some packets it sleeps, so that the next gather into a batch, and Linux need not wake it for each.
  void rest() {
    Time pause = options_.pause, due = kNever;
    for (Stream& stream : parts_.streams) pause = std::min(pause, stream.tolerated_delay());
    if (const Stream::Use use(raw_); use) due = raw_.close_if_due();
    if (!batch_.drained) return;
    parts_.completions.announce();
    if (options_.pause == 0) return;
    const bool merges = all_.size() > 1 && parts_.to_boards.until() == kNever;
    const Time time = now(), longest = std::min(merges ? kMergingTick : kTick, std::max(due, time) - time);
    if (batch_.frames && pause) {
      sleep_for(std::min(pause, longest));
    } else {
      wait_for_input(queue_.descriptor(), longest);
    }
  }

  /// Times are held between the horizon and the present. Returns the latest.
  Time hand_on(Time latest) {
    const Time present = now(), boards_until = parts_.to_boards.until(), raw_until = parts_.to_raw.until();
    const uint64_t prescale = parts_.registers.get(prescale_);
    uint64_t unknown = 0, unwanted = 0, unmerged = 0, prescaled = 0;
    std::array<uint64_t, kMostBoards> of_board = {};
    size_t kept = 0;
    for (Datagram& datagram : batch_) {
      nanet_packet& packet = datagram.packet;
      latest = datagram.time = std::clamp(datagram.time ? datagram.time : present, latest, present);
      packet.stamp = cycles_in(datagram.time);
      packet.sender = routes_.sender_at(packet.source_ip);
      packet.worker = number_;
      const unsigned board = routes_.board_of(packet);
      const bool known = board != Routes::kNoBoard;
      const bool merged = known && datagram.time <= boards_until;
      const bool raw = (known || any_sender_) && datagram.time <= raw_until;
      if (!merged && !raw) ++(known ? unwanted : unknown);
      if (merged) {
        ++of_board[board];
        unmerged += !backlog->push(datagram);
      }
      if (!raw) continue;
      if (prescale > 1 && parts_.seen[board]++ % prescale) {
        ++prescaled;
      } else {
        for_raw_[kept++] = &packet;
      }
    }
    if (backlog) backlog->publish();

    for (Counter* frames : frames_) *frames += batch_.frames;
    bytes_ += batch_.bytes;
    good_ += batch_.count;
    for (size_t verdict = 0; verdict < kDatagram; ++verdict) *dropped_[verdict] += batch_.dropped[verdict];
    for (size_t board = 0; board < to_board_.size(); ++board) *to_board_[board] += of_board[board];
    passed_ += batch_.count - unknown - unwanted;
    unknown_ += unknown;
    unwanted_ += unwanted;
    unmerged_ += unmerged;
    to_raw_ += kept + prescaled;
    prescaled_ += prescaled;
    raw_.records += prescaled;
    if (kept && !call_function(kept)) fill_buffers(kept);
    return latest;
  }

  bool call_function(size_t count) {
    const Stream::Use use(raw_);
    if (!use || !raw_.layout().function) return false;
    uint64_t bytes = 0;
    for (size_t place = 0; place < count; ++place) {
      raw_.layout().function(*for_raw_[place]);
      bytes += record_bytes(for_raw_[place]->bytes);
    }
    for (Counter* records : {&raw_.records, &raw_.delivered, &parts_.handled}) *records += count;
    parts_.handled_bytes += bytes;
    return true;
  }

  /// Linux's ring takes up a pause of the consumer's. Half of it is kept for our own.
  void fill_buffers(size_t count) {
    deliver(
        raw_, count, [&](size_t place) { return record_bytes(for_raw_[place]->bytes); },
        [&](size_t place, uint8_t* target) { write_record(*for_raw_[place], target); },
        [&](Time stalled) {
          const bool others_wait =
              parts_.streams[NANET_EVENTS].starves() || parts_.streams[NANET_RINGS].starves();
          return queue_.half_full() || end_ != kNever || (stalled > kPatience && others_wait);
        });
  }

  Parts& parts_;
  const Workers& all_;
  Queue& queue_;
  Options options_;
  uint32_t number_;
  Stream& raw_ = parts_.streams[NANET_RAW];
  Routes routes_{parts_.registers};
  bool any_sender_ = parts_.registers.get("multistream.raw_any_port");
  const Field& prescale_ = field("tcl.prescale");

  Counter* frames_[3] = {&counter("link_0.mac.receiver.starts"), &counter("link_0.mac.receiver.frames"),
                         &counter("link_0.stack.receive.frames")};
  Counter &bytes_ = counter("link_0.stack.receive.bytes"), &good_ = counter("link_0.stack.receive.datagrams"),
          &passed_ = counter("multistream.link[0].datagrams"), &to_raw_ = counter("multistream.link[0].raw"),
          &unknown_ = counter("multistream.link[0].dropped.unknown_port"),
          &unwanted_ = counter("multistream.link[0].dropped.no_destination"),
          &prescaled_ = counter("tcl.clop[0].prescaled"), &unmerged_ = counter("nic.dropped.merge_backlog");
  std::vector<Counter*> dropped_, to_board_;

  Batch batch_;
  std::array<const nanet_packet*, Batch::kMost> for_raw_ = {};
  alignas(64) std::atomic<Time> horizon_{0};
  std::atomic<Time> end_{kNever};
  std::thread thread_;
};

inline Time horizon_of(const Workers& workers) {
  Time earliest = kNever;
  for (const auto& worker : workers) earliest = std::min(earliest, worker->horizon());
  return earliest;
}

}  // namespace libnanet::nic
