// The registers of the user's own kernels, and the card's description of them.
#pragma once

#include <hls_stream.h>

#include "counter_bank.hpp"
#include "ttc/start_detector.hpp"
// Written by nanet.own.generated.
#include "own_description.hpp"
#include "own_registers.hpp"

namespace nanet {

/// A bank in the register file's chain. Its settings wait for a start of burst while `stage` is set.
struct OwnBank {
  /// host/libnanet/src/own_fields.hpp reads it from there.
  static constexpr unsigned kDescription = 0xC000;
  static constexpr unsigned kDescriptionWords = sizeof kOwnDescription / sizeof kOwnDescription[0];

  ttc::StartDetector starts;
  OwnSettings written = OwnSettings::after_reset();
  OwnSettings active = OwnSettings::after_reset();

  void step(hls::stream<RegisterInquiry>& in, hls::stream<RegisterInquiry>& out, const bool& stage,
            const BurstClock& burst, OwnSettings& settings, const OwnCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 2
#pragma HLS STABLE variable = counters
    if (starts(burst) || !stage) active = written;
    settings = active;
    RegisterInquiry inquiry;
    if (!in.read_nb(inquiry)) return;

    if (inquiry.reads_from(kDescription, kDescription + 4 * kDescriptionWords)) {
      describe(inquiry);
    } else if (inquiry.unanswered_read) {
      RegisterReader reader = {inquiry.address};
      visit_own_settings(written, reader);
      visit_own_counters(counters, reader);
      inquiry.answer(reader);
    } else if (inquiry.is_write && inquiry.response.refused) {
      RegisterWriter writer = {inquiry.address, inquiry.response.data};
      visit_own_settings(written, writer);
      inquiry.response.refused = !writer.found();
    }
    out.write(inquiry);
  }

 private:
  static void describe(RegisterInquiry& inquiry) {
    const unsigned offset = inquiry.address.to_uint() - kDescription;
    inquiry.response = {kOwnDescription[offset / 4], offset % 4 != 0};
    inquiry.unanswered_read = false;
  }
};

}  // namespace nanet
