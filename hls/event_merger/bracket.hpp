// Finds the earliest of the boards' arrivals, in a knock-out of one round a clock.
#pragma once

#include "common/types.hpp"
#include "event_merger/constants.hpp"

namespace nanet {
namespace merger {

template <unsigned Boards>
class Bracket {
 public:
  static constexpr int kRounds = Boards <= kFewBoards ? 2 : bits_for(Boards - 1);

  struct Player {
    Cycles stamp = 0;
    ap_uint<Boards> board = 0;  ///< one bit
    bool present = false;       ///< false: it has no bit
  };

  /// Plays every round but the final, each on the winners of the call before. `entrant(board)` is a Player.
  template <class Entrant>
  void play(const Entrant& entrant) {
    const auto seed = [&](unsigned board) { return board < Boards ? entrant(board) : Player(); };
    for (unsigned place = 2; place < kSeats / 2; ++place)
      winners_[place] = match(winners_[2 * place], winners_[2 * place + 1]);
    for (unsigned pair = 0; pair < kSeats / 2; ++pair)
      winners_[kSeats / 2 + pair] = match(seed(2 * pair), seed(2 * pair + 1));
  }

  /// Of those that entered kRounds - 1 calls ago.
  Player winner() const { return match(winners_[2], winners_[3]); }

 private:
  static constexpr unsigned kSeats = 1U << kRounds;

  static Player match(const Player& low, const Player& high) {
    const bool low_wins = !high.present || (low.present && !clock_before(high.stamp, low.stamp));
    Player won = low_wins ? low : high;
    won.present = low.present || high.present;
    return won;
  }

  Player winners_[kSeats];  ///< place n has the winner of places 2n and 2n + 1
};

}  // namespace merger
}  // namespace nanet
