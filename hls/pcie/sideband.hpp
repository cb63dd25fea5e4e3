// The hard IP's side ports: what the host has configured, and the errors to log.
#pragma once

#include "pcie/tlp.hpp"

namespace nanet {
namespace pcie {

struct Configuration {
  ap_uint<16> id;  ///< bus, device and function
  bool bus_master;
  bool short_writes;  ///< 128 bytes at most
  bool short_reads;
  bool msi_enabled;
  BusAddress msi_address;
  ap_uint<16> msi_data;
  TagCount most_reads;  ///< whose completions all fit the hard IP's buffer
};

/// The hard IP shows sixteen words of configuration space in turn, each for four or eight clocks.
template <unsigned Bits>
struct ConfigSampler {
  enum Index : unsigned {
    kDeviceControl = 0x0,
    kCommand = 0x3,
    kMsiAddress0 = 0x5,
    kMsiAddress32 = 0x6,
    kMsiAddress12 = 0x9,
    kMsiAddress44 = 0xB,
    kMsiControl = 0xD,
    kIdAndMsiData = 0xF,
    kIndices
  };
  using MaxPayload = Field<23, 21>;
  using MaxRead = Field<30, 28>;
  using BusMaster = Field<10, 10>;
  using TopTwelve = Field<31, 20>;
  using TopTwenty = Field<31, 12>;
  using MsiEnable = Field<0, 0>;
  using MsiData = Field<31, 16>;
  using BusAndDevice = Field<12, 0>;
  using LinkSpeed = Field<3, 0>;
  using LinkWidth = Field<9, 4>;

  static constexpr unsigned kSmallestLimit = 128;
  static constexpr unsigned kCompletionBoundary = 64;

  ap_uint<4> index = 0;
  bool watching = false;  ///< a reset may end in the middle of a turn
  Dword word = 0;
  ap_uint<3> began = 0;  ///< a turn did: one, two and three clocks ago
  ap_uint<4> beat = 0;   ///< one-hot: the clocks since then, modulo four; zero before the first turn
  ap_uint<kIndices> due = 0;
  Dword words[kIndices] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};

  void step(const IpStatus& ip, Configuration& config, PcieStatus& status, PcieBuiltStatus& built) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 2
#pragma HLS STABLE variable = ip
#pragma HLS STABLE variable = status
    show(ip, config, status);
    built.generation = is_wide_bus<Bits>() ? 3 : 2;
    for (unsigned i = 0; i < kIndices; ++i) {
      if (due[i]) words[i] = word;
    }
    // The word may settle later than its index, so it is taken from the fourth clock of its turn.
    due = began[2] ? ap_uint<kIndices>(1) << index : ap_uint<kIndices>(0);
    // The index itself may settle a clock late, which must not push the sample into the next turn.
    const bool moved = watching && ip.config_index != index, late = moved && beat[1];
    began = began << 1 | (late ? 2 : moved ? 1 : 0);
    beat = moved && !late ? ap_uint<4>(2) : ap_uint<4>(beat << 1 | beat >> 3);
    index = ip.config_index;
    watching = true;
    word = ip.config_word;
  }

 private:
  void show(const IpStatus& ip, Configuration& config, PcieStatus& status) const {
    const MaxPayload::Value payload = MaxPayload::of(words[kDeviceControl]);
    const MaxRead::Value read = MaxRead::of(words[kDeviceControl]);
    const bool bus_master = BusMaster::of(words[kCommand]);
    const bool msi_enabled = MsiEnable::of(words[kMsiControl]);
    const BusAddress msi_address = BusAddress(TopTwelve::of(words[kMsiAddress0])) |
                                   BusAddress(TopTwenty::of(words[kMsiAddress12])) << 12 |
                                   BusAddress(TopTwelve::of(words[kMsiAddress32])) << 32 |
                                   BusAddress(TopTwenty::of(words[kMsiAddress44])) << 44;
    const ap_uint<16> id = ap_uint<16>(BusAndDevice::of(words[kIdAndMsiData])) << 3;

    config = {id,
              bus_master,
              payload == 0,
              read == 0,
              msi_enabled,
              msi_address,
              MsiData::of(words[kIdAndMsiData]),
              most_reads(ip)};
    status = {bus_master,
              msi_enabled,
              kSmallestLimit << payload.to_uint(),
              kSmallestLimit << read.to_uint(),
              LinkWidth::of(ip.link_status),
              LinkSpeed::of(ip.link_status)};
  }

  static TagCount most_reads(const IpStatus& ip) {
    const unsigned by_headers = ip.completion_headers.to_uint() / (kSlotBytes / kCompletionBoundary);
    const unsigned by_data = ip.completion_quads.to_uint() / (kSlotBytes / kQuadBytes);
    const unsigned fitting = by_headers < by_data ? by_headers : by_data;
    return fitting >= kTags ? kTags : fitting == 0 ? 1 : fitting;
  }
};

/// Has the hard IP log an error whenever its counter moves. All three are advisory: the host carries on.
struct ErrorReporter {
  enum Bit : unsigned { kTimedOut = 0, kUnexpectedCompletion = 3, kUnsupportedNonPosted = 5 };

  ap_uint<7> parities = 0;
  ap_uint<7> waiting = 0;
  ap_uint<3> turn = 0;  ///< the hard IP takes one report in eight clocks

  void step(const Counter& timed_out, const Counter& unexpected, const Counter& unsupported,
            ap_uint<7>& errors) {
#pragma HLS PIPELINE II = 1 style = flp
    ap_uint<7> reported = 0;
    if (turn == 0) {
      reported[kTimedOut] = bool(waiting[kTimedOut]);
      reported[kUnsupportedNonPosted] = waiting[kUnsupportedNonPosted] && !waiting[kTimedOut];
      reported[kUnexpectedCompletion] = waiting == 1U << kUnexpectedCompletion;
    }
    errors = reported;
    ++turn;

    ap_uint<7> now = 0;
    now[kTimedOut] = bool(timed_out[0]);
    now[kUnexpectedCompletion] = bool(unexpected[0]);
    now[kUnsupportedNonPosted] = bool(unsupported[0]);
    waiting = (waiting & ~reported) | (now ^ parities);
    parities = now;
  }
};

}  // namespace pcie
}  // namespace nanet
