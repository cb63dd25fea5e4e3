// Decides which words the sorter gets, and which boards it waits for. In plain integers: the card, the CPU
// and the GPU all run this class.
//
// It goes by the order and the times in which packets arrived, and never by how far the sorter has come. So
// its orders do not depend on how fast they are carried out.
#pragma once

#include "event_merger/standings.hpp"

namespace nanet {
namespace merger {

/// The sorter carries these out in turn.
struct Order {
  BoardSet board;  ///< one bit, or none
  uint16_t words;  ///< more of that board's queue
  bool drop;       ///< they were misdated
  BoardSet enabled;
  BoardSet awaited;
  bool punctual;    ///< the boards send horizons, so silence is a fault
  bool restart;     ///< all that came before is over, and time begins again
  bool ends_burst;  ///< with restart
  bool probe;       ///< answer with the words that wait in each queue
  /// The sorter must first do all that it can under the orders before. Other orders may be taken early.
  bool barrier;
};

/// What the planner does next.
enum class Step : uint8_t {
  kSettled,  ///< nothing, until the next batch or the deadline
  kDrop,
  kPassOn,
  kBelieveLeap,
  kTellSorter,
  kProbe,
  // Time begins again.
  kFollowParked,
  kFollowLateParked,  ///< the others did not step back in time
  kFollowAstray,
  kEndBurst,
  kRestart,
  // A wait begins.
  kAwaitRestart,
  kAwaitFragments,
  kAwaitMore,
  kAwaitLaggards,  ///< the first board has reached the target, and the others' lag counts from here
  // A wait has run out.
  kDismissAhead,
  kDismissParked,
  kGiveUpLaggards,
  kGiveUpAll,
  kPause,
};

/// What a step gives.
struct Action {
  bool has_order;
  Order order;
  BoardSet timed_out;
  BoardSet cut_short;
};

/// After `set_time`, `take` and `end_burst`, call `assess`, `choose` and `act` in turn until it has settled.
/// On the card each takes a clock. An order to probe must be answered, with `hear`, before that goes on.
template <unsigned Boards>
class Planner {
 public:
  /// In core clocks, which wrap. A batch's time is that at which its packet arrived.
  void set_time(uint32_t now) { now_ = now; }

  /// Call these three in turn for each batch, once it has settled. Only the last changes anything.
  void compare(const Batch& batch) { standings_.compare(batch); }
  void weigh(unsigned board, const Batch& batch) { standings_.weigh(1U << board, batch, timed_ & enabled_); }
  void take(unsigned board, const Batch& batch) {
    in_packet_ = !batch.ends_packet;
    if (batch.words == 0) return;
    if (wait_ == Wait::kNone || (wait_ == Wait::kSilence && standings_.ahead() == 0 && batch.jumps())) {
      wait_ = Wait::kSilence;
      since_ = now_;
    }
    arrival_ = now_;
    speaker_ = board;
    gave_up_ = false;
    punctual_ |= batch.horizons;
    probed_ = peeked_ = false;
    standings_.take(1U << board, batch);
  }

  void end_burst() { ending_ = true; }

  void hear(const uint16_t (&waiting)[Boards]) {
    for (unsigned board = 0; board < Boards; ++board) backlog_[board] = waiting[board];
    peeked_ = true;
    probed_ = asked_exactly_;
    asked_exactly_ = false;
  }

  /// Makes the comparisons that `choose` needs. With many boards, the card gives each half a clock.
  void assess(BoardSet enabled, uint32_t timeout) {
    measure(enabled, timeout);
    conclude();
  }

  void measure(BoardSet enabled, uint32_t timeout) {
    awaited_ |= enabled & ~enabled_;
    enabled_ = enabled;
    awaited_ &= enabled;
    due_ = now_ - since_ >= timeout;
    paused_ = since_ == arrival_;
    if (has_candidate_ && (!pending_ || clock_before(need_, candidate_))) need_ = candidate_, renewed_ = true;
    pending_ |= has_candidate_;
    has_candidate_ = false;

    reached_ = full_ = 0;
    for (unsigned board = 0; board < Boards; ++board) {
      reached_ |= (has(timed_, board) && !clock_before(reach_[board], target_)) << board;
      full_ |= (load(board) >= kCrowdedWords) << board;
    }
    const BoardSet awaited_steady = awaited_ & standings_.steady();
    census_ = {count(standings_.parked()), count(standings_.talking()), count(awaited_steady & timed_),
               count(awaited_steady & standings_.known())};
  }

  void conclude() {
    const BoardSet parked = standings_.parked(), ahead = standings_.ahead();
    const BoardSet in_time = awaited_ & ~standings_.astray();
    const bool astray_spoke = has(standings_.talking(), speaker_) && !gave_up_;
    parked_alone_ = census_.parked <= census_.going_on && (parked & standings_.contradicted()) != 0;
    astray_are_many_ = parked == 0 && astray_spoke && census_.talking > census_.known;
    // A board that took the merge ahead alone can take it back alone, or the others would be late.
    all_parked_ = (parked & standings_.lone()) != 0 || (parked != 0 && (in_time & ~parked) == 0);
    nobody_to_ask_ = ahead != 0 && !restarting_ && parked == 0 && (in_time & ~lowest(ahead)) == 0;
    untold_ = awaited_ != told_awaited_ || enabled_ != told_enabled_;
    next_to_drop_ = lowest(standings_.to_drop());
    next_to_pass_on_ = lowest(standings_.to_pass_on());
  }

  Step choose() const {
    if (standings_.to_drop() != 0) return Step::kDrop;
    if (standings_.to_pass_on() != 0) return Step::kPassOn;
    if (nobody_to_ask_) return Step::kBelieveLeap;
    if (untold_) return Step::kTellSorter;
    if (restarting_) return Step::kRestart;
    if (all_parked_) return Step::kFollowParked;
    if (astray_are_many_) return Step::kFollowAstray;
    if (full_ != 0 && !probed_) return Step::kProbe;

    const bool forced = full_ != 0 || ending_, parked = standings_.parked() != 0;
    if (in_packet_ && !forced) return Step::kSettled;
    if (parked && wait_ != Wait::kRestart) return Step::kAwaitRestart;
    if (!parked && wait_ != Wait::kFragments && pending_) return Step::kAwaitFragments;
    if (!parked && wait_ == Wait::kRestart) return Step::kAwaitMore;
    if (wait_ == Wait::kFragments && (awaited_ & ~reached_) == 0)
      return renewed_ ? Step::kAwaitFragments : Step::kAwaitMore;
    if (wait_ == Wait::kFragments && punctual_ && !led_ && reached_ != 0) return Step::kAwaitLaggards;
    if (wait_ == Wait::kNone) return ending_ ? Step::kEndBurst : Step::kSettled;
    return due_ || forced ? when_overdue(forced) : Step::kSettled;
  }

  Action act(Step step) {
    Action action = {};
    const BoardSet parked = standings_.parked(), ahead = standings_.ahead();
    BoardSet blamed = 0;
    switch (step) {
      case Step::kSettled:
        break;
      case Step::kDrop:
        drop(next_to_drop_, action);
        break;
      case Step::kPassOn:
        pass_on(next_to_pass_on_, action);
        break;
      case Step::kBelieveLeap:
        standings_.believe(lowest(ahead));
        break;
      case Step::kTellSorter:
        order(action);
        break;
      case Step::kProbe:
        // A glance is usually enough, and does not make the sorter run dry.
        asked_exactly_ = peeked_;
        order(action);
        action.order.probe = true;
        action.order.barrier = asked_exactly_;
        break;
      case Step::kFollowParked:
        prepare_restart(all_of(Boards), left_out(parked));
        break;
      case Step::kFollowLateParked:
        blamed = awaited_ & ~parked;
        prepare_restart(parked, left_out(parked));
        break;
      case Step::kFollowAstray:
        prepare_restart(all_of(Boards), standings_.slipped() != 0 ? left_out(standings_.astray()) : 0);
        break;
      case Step::kEndBurst:
        prepare_restart(all_of(Boards), 0);
        ends_burst_ = true;
        break;
      case Step::kRestart:
        restart(action);
        break;
      case Step::kAwaitRestart:
        begin_wait(Wait::kRestart);
        break;
      case Step::kAwaitFragments:
        begin_wait(Wait::kFragments);
        break;
      case Step::kAwaitMore:
        begin_wait(Wait::kSilence);
        pending_ = false;
        break;
      case Step::kAwaitLaggards:
        since_ = arrival_;
        led_ = true;
        break;
      case Step::kDismissAhead:
        dismiss(overflowing());
        break;
      case Step::kDismissParked:
        blamed = awaited_ & parked;
        dismiss(parked);
        break;
      case Step::kGiveUpLaggards:
        blamed = awaited_ & ~reached_;
        give_up(blamed);
        break;
      case Step::kGiveUpAll:
        // Boards that all stop together, with no fragment waiting, have done nothing wrong.
        blamed = awaited_ & ~ahead & (standings_.with_fragments() != 0 ? all_of(Boards) : ~recent_);
        give_up(awaited_);
        break;
      case Step::kPause:
        // Or the first board back would close events alone. Without horizons, silence says nothing of a
        // board.
        awaited_ = (punctual_ ? recent_ : all_of(Boards)) & enabled_;
        recent_ = 0;
        wait_ = Wait::kNone;
        break;
    }
    if (!ending_) (due_ ? action.timed_out : action.cut_short) = blamed;
    return action;
  }

  /// Whether a wait is being timed, and since when.
  bool waiting() const { return wait_ != Wait::kNone; }
  uint32_t since() const { return since_; }

  /// Every enabled board is awaited, and in step.
  bool calm() const { return awaited_ == enabled_ && (enabled_ & ~standings_.steady()) == 0; }

  /// Whether a packet of this board with no jump in it has the same effect as one batch as it has in several.
  bool takes_whole(unsigned board) const {
    const BoardSet unsteady = enabled_ & (standings_.ahead() | standings_.parked());
    return unsteady == 0 && has(awaited_ & timed_ & standings_.steady(), board);
  }

  /// No fewer than the words in a board's queue.
  uint16_t load(unsigned board) const { return backlog_[board] + standings_.board(board).held; }

 private:
  /// What the time-out is running for.
  enum class Wait : uint8_t {
    kNone,       ///< nothing: the run has paused, and the queues are empty
    kSilence,    ///< more words. No fragment waits but those that are held
    kFragments,  ///< all boards to reach `target_`
    kRestart,    ///< all boards to step back, as some have
  };

  static uint8_t count(BoardSet boards) {
    uint8_t sum = 0;
    for (unsigned board = 0; board < Boards; ++board) sum += has(boards, board);
    return sum;
  }

  void order(Action& action) {
    const bool changes = awaited_ != told_awaited_ || enabled_ != told_enabled_;
    action.has_order = true;
    action.order = {0, 0, false, enabled_, awaited_, punctual_, false, false, false, changes};
    told_awaited_ = awaited_;
    told_enabled_ = enabled_;
    probed_ = peeked_ = false;
  }

  void drop(BoardSet own, Action& action) {
    order(action);
    for (unsigned board = 0; board < Boards; ++board) {
      if (has(own, board)) backlog_[board] += standings_.board(board).doomed;
    }
    action.order.words = the_one<Boards>(own, [&](unsigned board) { return standings_.board(board).doomed; });
    action.order.board = own;
    action.order.drop = action.order.barrier = true;
    timed_ &= ~own;
    standings_.note_dropped(own);
  }

  void pass_on(BoardSet own, Action& action) {
    awaited_ |= own & enabled_;
    order(action);
    for (unsigned board = 0; board < Boards; ++board) {
      if (!has(own, board)) continue;
      backlog_[board] = load(board);
      reach_[board] = standings_.board(board).reach;
    }
    action.order.words = the_one<Boards>(own, [&](unsigned board) { return standings_.board(board).held; });
    candidate_ = the_one<Boards>(own, [&](unsigned board) { return standings_.board(board).need; });
    action.order.board = own;
    action.order.barrier |= (own & enabled_) == 0;
    has_candidate_ = (standings_.with_fragments() & own) != 0;
    timed_ |= own;
    recent_ |= own;
    if (wait_ == Wait::kSilence) since_ = arrival_;
    standings_.note_passed_on(own);
  }

  Step when_overdue(bool forced) const {
    if (overflowing() != 0) return Step::kDismissAhead;
    if (wait_ == Wait::kRestart) return parked_alone_ ? Step::kDismissParked : Step::kFollowLateParked;
    if (wait_ == Wait::kFragments) return Step::kGiveUpLaggards;
    if (awaited_ != 0) return Step::kGiveUpAll;
    return paused_ || forced ? Step::kPause : Step::kAwaitMore;
  }

  /// Boards that have filled their queues with words from the future.
  BoardSet overflowing() const { return full_ & standings_.ahead() & standings_.contradicted(); }

  /// All that it waits for had come by the last arrival, so it counts from there.
  void begin_wait(Wait wait) {
    wait_ = wait;
    since_ = arrival_;
    target_ = need_;
    renewed_ = led_ = false;
  }

  void give_up(BoardSet boards) {
    awaited_ &= ~boards;
    timed_ &= ~boards;
    gave_up_ = true;
    probed_ = peeked_ = false;
  }

  void dismiss(BoardSet boards) {
    standings_.dismiss(boards);
    give_up(boards);
  }

  /// If the merge follows a slip, even a board that has yet to begin will look right, and be wrong.
  BoardSet left_out(BoardSet followed) const {
    const BoardSet slipped = standings_.slipped();
    return (standings_.known() | slipped | ((slipped & followed) != 0 ? enabled_ : 0)) & ~followed;
  }

  /// The queues are emptied first. The `stale` boards must step back too before their words count.
  void prepare_restart(BoardSet awaited_after, BoardSet stale) {
    stale_ = stale;
    standings_.dismiss(standings_.ahead() & standings_.known());
    give_up(all_of(Boards));
    awaited_after_ = awaited_after;
    restarting_ = true;
  }

  void restart(Action& action) {
    awaited_ = awaited_after_ & enabled_;
    order(action);
    action.order.restart = action.order.barrier = true;
    action.order.ends_burst = ends_burst_;
    standings_.begin_again(stale_);
    wait_ = ends_burst_ ? Wait::kNone : Wait::kSilence;
    since_ = arrival_;
    ending_ &= !ends_burst_;
    restarting_ = ends_burst_ = pending_ = false;
  }

  Standings<Boards> standings_;
  BoardSet enabled_ = all_of(Boards), awaited_ = all_of(Boards);
  BoardSet told_enabled_ = all_of(Boards), told_awaited_ = all_of(Boards);
  BoardSet timed_ = 0;             ///< the sorter knows how far they have come
  BoardSet recent_ = 0;            ///< have had words passed on since the last pause
  uint32_t reach_[Boards] = {};    ///< of the words that were passed on
  uint16_t backlog_[Boards] = {};  ///< no fewer than the words that were passed on, and still wait
  bool probed_ = false;            ///< and just as many
  bool peeked_ = false;            ///< the sorter has answered since they last changed
  bool asked_exactly_ = false;
  bool punctual_ = false;
  bool in_packet_ = false;
  uint8_t speaker_ = 0;   ///< the last batch's board
  bool gave_up_ = false;  ///< on some board, since that batch

  Wait wait_ = Wait::kNone;
  uint32_t now_ = 0, arrival_ = 0, since_ = 0;
  bool pending_ = false;  ///< a fragment that was passed on may still wait
  uint32_t need_ = 0;     ///< the reach that closes the events of all such fragments
  uint32_t target_ = 0;   ///< what that was when the wait began
  bool renewed_ = false;  ///< it has moved since
  bool led_ = false;      ///< a board has reached it
  bool has_candidate_ = false;
  uint32_t candidate_ = 0;

  bool ending_ = false;
  bool restarting_ = false;
  bool ends_burst_ = false;  ///< that restart does
  BoardSet awaited_after_ = 0, stale_ = 0;

  // From assess().
  struct Census {
    uint8_t parked, talking;
    uint8_t going_on, known;  ///< of the steady boards that are awaited
  } census_ = {};
  BoardSet next_to_drop_ = 0, next_to_pass_on_ = 0;
  BoardSet reached_ = 0, full_ = 0;
  bool due_ = false;
  bool paused_ = false;        ///< nothing has come since the wait began
  bool parked_alone_ = false;  ///< as many boards have gone on without stepping back
  bool astray_are_many_ = false, all_parked_ = false, nobody_to_ask_ = false, untold_ = false;
};

}  // namespace merger
}  // namespace nanet
