// Makes the register accesses that requests call for, and the completions that answer them.
#pragma once

#include "pcie/requests.hpp"
#include "pcie/sideband.hpp"

namespace nanet {
namespace pcie {

struct Plan {
  bool write;
  bool served;  ///< a read whose completion has data
  bool flush;   ///< a read of no bytes
  DwordAddress address;
  ap_uint<6> dwords;
  Dword first, second, third;  ///< the completion's header; or in `second`, the word to write
};

/// Works out each completion's header.
struct ReplyPlanner {
  void step(hls::stream<Request>& requests, hls::stream<Plan>& plans, const Configuration& config) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 3
#pragma HLS STABLE variable = config
    Request request;
    if (!requests.read_nb(request)) return;
    const tlp::Type::Value type = tlp::Type::of(request.first);
    const tlp::Length::Value dwords = tlp::Length::of(request.first);
    const tlp::FirstEnables::Value enables = tlp::FirstEnables::of(request.second);
    const bool locked = type == tlp::kLockedRead;
    const bool of_memory = type == tlp::kMemory || locked;
    const bool served = type == tlp::kMemory && !tlp::is_longer_than<kMostReadDwords>(request.first);

    const ap_uint<2> before = bytes_before(enables);
    const ap_uint<2> after = bytes_after(dwords == 1 ? enables : tlp::LastEnables::of(request.second));
    const tlp::ByteCount::Value bytes = 4 * dwords - (before + after);
    const tlp::LowerAddress::Value lower_address = 4 * request.address | before;

    const Dword first = tlp::HasData::holding(served) |
                        tlp::Type::holding(locked ? tlp::kLockedCompletion : tlp::kCompletion) |
                        tlp::TrafficClass::holding(tlp::TrafficClass::of(request.first)) |
                        tlp::Attributes::holding(tlp::Attributes::of(request.first)) |
                        tlp::Length::holding(served ? dwords : tlp::Length::Value(0));
    const Dword second = tlp::Completer::holding(config.id) |
                         tlp::Status::holding(served ? tlp::kSuccessful : tlp::kUnsupported) |
                         tlp::ByteCount::holding(of_memory ? bytes : tlp::ByteCount::Value(4));
    const Dword third = tlp::Requester::holding(tlp::Requester::of(request.second)) |
                        tlp::Tag::holding(tlp::Tag::of(request.second)) |
                        tlp::LowerAddress::holding(of_memory ? lower_address : tlp::LowerAddress::Value(0));
    plans.write({request.write, served, enables == 0, request.address, dwords, first,
                 request.write ? request.second : second, third});
  }

 private:
  /// With no byte enabled, the two describe a read of the first.
  static ap_uint<2> bytes_before(const ap_uint<4>& enables) {
    return enables[0] ? 0 : enables[1] ? 1 : enables[2] ? 2 : enables[3] ? 3 : 0;
  }
  static ap_uint<2> bytes_after(const ap_uint<4>& enables) {
    return enables[3] ? 0 : enables[2] ? 1 : enables[1] ? 2 : 3;
  }
};

/// A dword of a completion, or the promise of a response, or both.
struct ReplyStep {
  Dword word;
  bool awaits_response;
  bool in_completion;
  bool last;
};

/// Asks the registers without waiting for them, so that a run of writes passes quickly.
struct Dispatcher {
  enum Phase : unsigned { kIdle, kWrite, kFirst, kSecond, kThird, kPad, kRead, kPhases };

  ap_uint<kPhases> phase = 1U << kIdle;  ///< one-hot
  Plan plan = {false, false, false, 0, 0, 0, 0, 0};
  DwordAddress address = 0;
  ap_uint<6> dwords_left = 0;
  bool on_last = false;
  Tally reads, writes, unsupported;

  void step(hls::stream<Plan>& plans, hls::stream<RegisterRequest>& requests, hls::stream<ReplyStep>& steps,
            Counter& register_reads, Counter& register_writes, Counter& unsupported_requests) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 1
    reads.show(register_reads);
    writes.show(register_writes);
    unsupported.show(unsupported_requests);
    const ap_uint<kPhases> now = phase;

    const bool reading = now[kRead] && !plan.flush;
    const bool refusing = now[kThird] && !plan.served;
    const bool ending = refusing || (now[kRead] && on_last);
    if (now[kWrite] || reading) {
      requests.write({RegisterAddress(now[kWrite] ? plan.address : address) << 2, plan.second, now[kWrite]});
    }
    const Dword word = (now[kFirst] ? plan.first : Dword(0)) | (now[kSecond] ? plan.second : Dword(0)) |
                       (now[kThird] ? plan.third : Dword(0));
    if (!now[kIdle]) steps.write({word, now[kWrite] || reading, !now[kWrite], ending});
    reads.note(reading);
    writes.note(now[kWrite]);
    unsupported.note(refusing);

    on_last = now[kRead] ? dwords_left == 2 : plan.dwords == 1;
    dwords_left = now[kRead] ? ap_uint<6>(dwords_left - 1) : plan.dwords;
    address = now[kRead] ? DwordAddress(address + 1) : plan.address;

    const bool odd = tlp::OddDword::of(plan.third);
    const bool starting = now[kIdle] && !plans.empty();
    phase[kSecond] = bool(now[kFirst]);
    phase[kThird] = bool(now[kSecond]);
    phase[kPad] = now[kThird] && plan.served && !odd;
    phase[kRead] = now[kPad] || (now[kThird] && plan.served && odd) || (now[kRead] && !ending);
    phase[kIdle] = now[kWrite] || ending || (now[kIdle] && !starting);
    if (starting) plan = plans.read();
    phase[kWrite] = starting && plan.write;
    phase[kFirst] = starting && !plan.write;
  }
};

/// Fills the registers' values into the completions. A refused read gives all ones: an abort can halt a host.
struct Answerer {
  ReplyStep next = {0, false, false, false};
  bool has_next = false;

  void step(hls::stream<ReplyStep>& steps, hls::stream<RegisterResponse>& responses,
            hls::stream<PacketWord>& words) {
#pragma HLS PIPELINE II = 1 style = flp
    const bool ready = has_next && (!next.awaits_response || !responses.empty());
    if (ready) {
      Dword word = next.word;
      if (next.awaits_response) {
        const RegisterResponse response = responses.read();
        word = response.refused ? Dword(~0U) : response.data;
      }
      if (next.in_completion) words.write({word, next.last});
      has_next = false;
    } else if (!has_next && !steps.empty()) {
      next = steps.read();
      has_next = true;
    }
  }
};

/// Queues each completion whole, and then asks for its place behind the card's writes.
template <unsigned Bits>
struct ReplyPacker {
  static constexpr int kLanes = Bits / Dword::width;
  using Lanes = ap_uint<kLanes>;
  using Empty = typename TxBeat<Bits>::Empty;

  ap_uint<Bits> data = 0;
  Lanes lane = 1;  ///< one-hot
  bool full = false;
  bool first = true;
  bool last = false;
  Empty empty = 0;

  void step(hls::stream<PacketWord>& words, hls::stream<TxBeat<Bits>>& replies, hls::stream<bool>& fences) {
#pragma HLS PIPELINE II = 1 style = flp
    if (full) {
      replies.write({data, first, last, empty});
      if (last) fences.write(true);
      first = last;
      full = false;
    }
    PacketWord next;
    if (!words.read_nb(next)) return;
    for (int i = 0; i < kLanes; ++i) {
      if (lane[i]) data(32 * i + 31, 32 * i) = next.word;
    }
    last = next.last;
    full = last || lane[kLanes - 1];
    empty = 0;
    for (int i = 0; i < kLanes; ++i) empty |= Empty(lane[i] ? (kLanes - 1 - i) / 2 : 0);
    lane = full ? Lanes(1) : Lanes(lane << 1);
  }
};

}  // namespace pcie
}  // namespace nanet
